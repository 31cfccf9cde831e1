"""`make search` on several study seeds, each in an empty folder: does it prune, win and explain?

python -m benchmarks.first_search
python -m benchmarks.first_search --seeds 0 --trials 150 --budget 10    the study of `docker compose up`
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAKEFILE = Path(__file__).parents[1] / "Makefile"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options, overrides = parser.parse_known_args()
    (command,) = re.findall(r"/(pinnsmith search .*)", MAKEFILE.read_text())
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            began = time.monotonic()
            search = [sys.executable, "-m", *shlex.split(command), *overrides, f"--seed={seed}", "--json"]
            report = json.loads(subprocess.run(search, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
        reruns, leader, trials = report["best"]["confirmed"], report["importances"][0], report["trials"]
        print(
            f"seed {seed}: {time.monotonic() - began:.0f} s; {trials['pruned']} of {sum(trials.values())} pruned; "
            f"the winner's error is {report['best']['error']:.1e}, and on fresh seeds {reruns['median']:.1e} "
            f"({reruns['low']:.1e} to {reruns['high']:.1e}); borne out: {reruns['borne_out']}; "
            f"trusted: {report['trusted']}; {leader['name']} explains {leader['importance']:.0%} "
            f"({leader['low']:.0%} to {leader['high']:.0%})",
            flush=True,
        )


if __name__ == "__main__":
    main()
