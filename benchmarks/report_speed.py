"""Times the whole report command, and the dashboard's answers: python -m benchmarks.report_speed

The studies are in SQLite, with six knobs and pruned trials. Processor time stands beside wall time.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

import optuna

from benchmarks.known_indices import KNOWN, run_study


def timed(*arguments: str) -> str:
    def now() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), usage.ru_utime + usage.ru_stime

    before = now()
    subprocess.run([sys.executable, "-m", "study.report", *arguments], check=True, stdout=subprocess.DEVNULL)
    wall, processor = (end - start for start, end in zip(before, now(), strict=True))
    return f"{wall:.1f} s ({processor:.1f} s of processor)"


def dashboard_times(url: str) -> str:
    command = [sys.executable, "-m", "pinnsmith", "dashboard", "--storage", url, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        address = f"{server.stdout.readline().strip()}api/studies/1"

        def fetch() -> tuple[float, bool]:
            start, answer = time.perf_counter(), urlopen(address).read()
            return time.perf_counter() - start, b"main effect" in answer

        try:
            start, (first, ready) = time.perf_counter(), fetch()
            while not ready:
                time.sleep(1)
                _, ready = fetch()
            waited = time.perf_counter() - start
            return f"first view {first:.1f} s, importances after {waited:.1f} s, a later view {fetch()[0]:.2f} s"
        finally:
            server.terminate()


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    for trials in 150, 1500:
        with tempfile.TemporaryDirectory() as folder:
            url = f"sqlite:///{Path(folder, 'study.db')}"
            optuna.create_study(storage=url).add_trials(run_study(KNOWN["mixed"], "random", True, 0, trials).trials)
            print(f"{trials} trials: report {timed('--storage', url)}")
            print(f"{trials} trials: with --html {timed('--storage', url, '--html', str(Path(folder, 'report.html')))}")
            print(f"{trials} trials: dashboard {dashboard_times(url)}")


if __name__ == "__main__":
    main()
