"""The pages of a comparison and a landscape."""

import numpy as np
import pytest

from pinnsmith.commands.landscape import landscape
from pinnsmith.pages.comparison import comparison_files, comparison_table
from solvers.errors import InputError
from solvers.problem.problem import Samples
from solvers.progress import History
from solvers.reference import reference_for
from study.comparison import details_of, error_in_time
from tests.support.solutions import solved


def test_error_in_time_finds_when_a_prediction_goes_wrong():
    problem = solved("burgers", "network").model.problem
    points = np.zeros((22, 2))
    points[:, problem.time] = times = np.repeat(np.linspace(0, 1, 11), 2)
    values = np.tile([-2.0, 2.0], 11)[:, None]
    found = error_in_time(problem, Samples(points, values), values + times[:, None] ** 2)
    assert found == pytest.approx(np.c_[times, times**2 / 2][::2])


def test_a_comparison_gets_its_page_also_when_a_recipe_always_failed(show):
    run, nasty = solved("burgers", "network"), "_<i>$x^$</i>"
    good = {"recipe": nasty, "curve": [[0.1, 0.5], [0.2, 0.1]], "history": run.history, "model": run.model.to_bytes()}
    failed = {"recipe": "lost", "seed": 0, "error": 100, "curve": [], "history": History(), "model": None}
    comparison = {"problem": "burgers", "budget": 0.2, "scoring": "file"} | {
        "recipes": [
            {"name": nasty, "median": 0.15, "low": 0.1, "high": 0.2, "seconds": 2, "time_ratio": 1, "failed": 0},
            {"name": "lost", "median": 100, "low": 100, "high": 100, "seconds": None, "time_ratio": None, "failed": 1},
        ],
        "runs": [good | {"seed": 0, "error": 0.1}, good | {"seed": 1, "error": 0.2}, failed],
    }
    reference = reference_for(run.model.problem)
    comparison["runs"] = [
        each | details_of(each | {"status": "stalled", "code": {}}, reference) for each in comparison["runs"]
    ]
    expected = reference.relative_l2(run.model.values(reference.samples.points))
    assert [each["relative_l2"] for each in comparison["runs"]] == [expected, expected, None]
    assert comparison_table(comparison).rows[0] == [nasty, "0.15", "0.1", "0.2", "2", "1", "0"]
    files = comparison_files(comparison)
    assert {"comparison.tex", "comparison.csv", "error-against-time.pdf", "error-against-work.png"} < set(files)
    page = show(files["index.html"].decode())
    assert page.locator("img").count() == 5
    assert page.get_by_role("rowheader", name=nasty).count() == 1


def test_the_landscape_command_writes_its_page_figure_and_numbers(tmp_path, show):
    (tmp_path / "small.toml").write_text('base = "hybrid"\nwidth = 6\ndepth = 2\npoints = 64\n')
    out, options = tmp_path / "out", {"recipe": str(tmp_path / "small.toml"), "budget": 0.2, "device": "cpu"}
    landscape("burgers", out, **options)
    numbers = np.load(out / "landscape.npz")
    assert numbers["loss"].shape == (len(numbers["ys"]), len(numbers["xs"]))
    assert numbers["adam_path"][-1] == pytest.approx(numbers["rescue_path"][0], abs=1e-5)
    assert (out / "loss-landscape.pdf").read_bytes().startswith(b"%PDF")
    page = show((out / "index.html").read_text())
    assert page.locator("img").count() == 1 and page.get_by_role("status").inner_text().startswith("The rescue ")
    with pytest.raises(InputError, match="not empty"):
        landscape("burgers", out, **options)
