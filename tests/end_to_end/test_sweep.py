import csv
import json
import math

import numpy as np
import pytest

import pinnsmith
from solvers.errors import InputError
from study.sweep.grid import grid_of
from tests.support.harness import PINNSMITH, Bench

ROD = """
unknowns = ["u"]
equations = ["u'' = κ*u"]
conditions = ["u = 1 at x = 0", "u' = 0 at x = L"]
domain = { x = [0, "L"] }
[constants]
κ = 1
L = 1
[outputs]
tip = "u(L)"
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A rod of length -1 is no valid problem."""
    folder = tmp_path_factory.mktemp("my sweeps")
    (folder / "rod.toml").write_text(ROD, encoding="utf-8")
    with Bench(folder) as bench:
        options = "--set=κ=4", "--set=L=1,2,-1", "--out=out", "--budget=0.1", "--workers=1"
        run = bench.start(PINNSMITH, "sweep", "rod.toml", *options)
        run.wait(status=3)
    return folder, run.out.read_text()


def test_each_case_is_solved_and_tabulated_and_an_invalid_one_is_told(swept):
    folder, printed = swept
    with open(folder / "out" / "sweep.csv", encoding="utf-8") as table:
        *rows, invalid = csv.DictReader(table)
    for row in rows:
        length = float(row["L"])
        assert float(row["tip"]) == pytest.approx(1 / math.cosh(2 * length), rel=1e-3) and row["trusted"] == "True"
        assert pinnsmith.load(folder / "out" / row["directory"])(x=length) == pytest.approx(float(row["tip"]))
    assert len(rows) == 2 and (invalid["tip"], invalid["trusted"]) == ("", "False")
    assert "L=-1: It was not solved" in printed
    assert "2 of 3 cases are trusted" in (folder / "out" / "index.html").read_text(encoding="utf-8")
    assert len(json.loads((folder / "out" / "sweep.json").read_bytes())["cases"]) == 3


def test_a_sweep_resumes_in_any_spelling_but_not_with_other_settings(swept, monkeypatch):
    monkeypatch.chdir(swept[0])
    written = {path: path.stat().st_mtime_ns for path in swept[0].glob("out/cases/*/*")}
    with open("edited.toml", "w", encoding="utf-8") as edited:
        edited.write(ROD.replace("L = 1", "L = 7  # swept anyway"))
    table = pinnsmith.sweep("edited.toml", {"L": np.array([2.0, 1.0]), "kappa": 4}, "out", budget=0.1)
    assert list(table["tip"]) == pytest.approx([1 / math.cosh(4), 1 / math.cosh(2)], rel=1e-3)
    for options, told in ({"budget": 0.2}, "another problem, recipe"), ({"out": "."}, "not empty"), ({"tol": 0}, "tol"):
        with pytest.raises(InputError, match=told):
            pinnsmith.sweep("rod.toml", {"κ": [4], "L": [1]}, **{"out": "out", "budget": 0.1} | options)
    with pytest.raises(InputError, match="abc"):
        pinnsmith.sweep("rod.toml", {"L": "1,abc"})
    assert written == {path: path.stat().st_mtime_ns for path in swept[0].glob("out/cases/*/*")}


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("50, 1e2,100.0,", [50, 100]),
        ("[0.1; 0.2]", [0.1, 0.2]),
        ("0:0.3:4,−1", [0, 0.1, 0.2, 0.3, -1]),
        ("max(1, 2),2*pi", ["max(1, 2)", "2*pi"]),
        (range(2), [0, 1]),
    ],
)
def test_values_as_people_type_them(typed, values):
    assert grid_of({"h": typed}) == {"h": values}


@pytest.mark.parametrize("typed", ["1,000", "0,5;1,5", "0:1", "0:1:1e9", "1,nan", [], [None], True, range(10_001)])
def test_values_that_are_ambiguous_wrong_or_too_many_are_refused(typed):
    with pytest.raises(InputError, match="--set"):
        grid_of({"h": typed})
