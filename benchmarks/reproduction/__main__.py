"""Run the published study again, and print each claim beside its measurement. The same command resumes it.

python -m benchmarks.reproduction                                        sized for two cores
python -m benchmarks.reproduction --full --ray HEAD:6379 --storage URL   the published size, for a GPU cluster
"""

import argparse
import os
import secrets
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import tomli_w

from benchmarks.reproduction.claims import PUBLISHED, STUDY, claims
from solvers.io.atomic import write_file
from study.built_in_spaces import SPACES
from tests.support.postgres import Postgres, binaries

PARTS = ("study", "winner", "recipes", "published", "landscapes")
PUBLISHED_NETWORK = {"width": 70, "depth": 4}


@dataclass(frozen=True)
class Size:
    """The study's network, and the units of work for one run of each part."""

    network: dict[str, int]
    trial: int
    winner: int
    recipes: int
    published: int
    published_seeds: int


SMALL = Size({"width": 20, "depth": 3, "points": 1200}, 30, 120, 40, 150, 1)
FULL = Size(PUBLISHED_NETWORK | {"points": 4096}, 600, 3000, 600, 3000, 5)


def write_inputs(size: Size, out: Path) -> None:
    knobs = {
        name: {key: vars(knob)[key] for key in ("low", "high", "log")} for name, knob in SPACES["hybrid"].knobs.items()
    }
    files: dict[str, dict] = {name: {"base": name} | PUBLISHED_NETWORK for name in ("adam", "hybrid")}
    files["network"] = {"model": "network"}
    for name, content in (files | {"space": {"base": "hybrid"} | size.network | knobs}).items():
        (out / f"{name}.toml").write_text(tomli_w.dumps(content))


def steps(size: Size, placement: str) -> Iterator[tuple[str, str, str]]:
    """A part, the output whose presence shows that a command is done, and that command."""

    def compare(part: str, out: str, problem: str, recipes: str, seeds: int, budget: int) -> tuple[str, str, str]:
        options = f"--recipes {recipes} --seeds {seeds} --budget {budget} --out {out}"
        return part, out, f"compare {problem} {options} {placement}"

    search = f"search allen-cahn --space space.toml --trials 150 --budget {size.trial} --study {STUDY}"
    yield "study", "study.json", f"{search} --json {placement}"
    yield "study", "study", f"report --study {STUDY} --figures study"
    yield "study", "best", f"best --study {STUDY} --out best"
    yield compare("winner", "winner", "allen-cahn", "best/recipe.toml", 3, size.winner)
    for problem in PUBLISHED:
        recipes = "adam,lbfgs,adam-lbfgs,hybrid,network.toml"
        yield compare("recipes", f"recipes-{problem}", problem, recipes, 5, size.recipes)
        published = "adam.toml,hybrid.toml", size.published_seeds, size.published
        yield compare("published", f"published-{problem}", problem, *published)
        yield "landscapes", f"landscape-{problem}", f"landscape {problem} --out landscape-{problem}"


def run(command: str, output: Path, storage: str) -> None:
    print(f"pinnsmith {command}", file=sys.stderr, flush=True)
    # The URL may hold a password, so it stays off the command line.
    done = subprocess.run(
        [sys.executable, "-m", "pinnsmith", *shlex.split(command)],
        cwd=output.parent,
        env=os.environ | {"PINNSMITH_STORAGE": storage},
        stdout=subprocess.PIPE if output.suffix == ".json" else sys.stderr,
    )
    if done.returncode:
        sys.exit("That command failed. What had finished is kept: run the reproduction again to resume.")
    if done.stdout:
        write_file(output, done.stdout, overwrite=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--full", action="store_true", help="15,191 parameters in the study, and longer runs")
    parser.add_argument("--out", type=Path, help="by default out/reproduction, or out/reproduction-full")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--storage", help="by default a private PostgreSQL whose files are kept in --out")
    for name in ("ray", "workers", "device"):
        parser.add_argument(f"--{name}", help="as for pinnsmith search")
    options = parser.parse_args()
    size, out = (FULL, "out/reproduction-full") if options.full else (SMALL, "out/reproduction")
    out = Path(options.out or out).resolve()
    out.mkdir(parents=True, exist_ok=True)
    write_inputs(size, out)
    given = [f"--{name}={value}" for name in ("ray", "workers", "device") if (value := getattr(options, name))]
    with ExitStack() as stack:
        storage = options.storage or ""
        if not storage and "study" in options.parts:
            if binaries() is None:
                parser.error("PostgreSQL's server is not installed. Install it, or give --storage.")
            server = Postgres(password=secrets.token_hex(), durable=True, kept=out / "postgres")
            storage = stack.enter_context(server).url()
        for part, output, command in steps(size, shlex.join(given)):
            if part in options.parts and not (out / output).exists():
                run(command, out / output, storage)
        print(claims(out, storage).text())


if __name__ == "__main__":
    main()
