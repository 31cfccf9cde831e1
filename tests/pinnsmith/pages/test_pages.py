"""The pages of a solution, a comparison and a landscape."""

from dataclasses import replace

import numpy as np
import pytest

from dashboards.figures.fields import Lines, Map, fields
from dashboards.figures.training import Curve, training
from pinnsmith.commands.landscape import landscape
from pinnsmith.pages.comparison import comparison_files, comparison_table
from pinnsmith.pages.fields import field_pictures
from pinnsmith.pages.solution import solution_page
from solvers.errors import InputError
from solvers.model.model import Model
from solvers.problem.problem import Samples
from solvers.progress import History, Record
from solvers.recipe import Recipe
from solvers.reference import reference_for
from solvers.solution import Solution
from study.comparison import details_of, error_in_time
from tests.support.studies import trained

HEAT = """
unknowns = ["u"]
equations = ["u_t = k*u_xx"]
conditions = ["u = sin(x) at t = 0", "u = 0 on boundary"]
domain = { x = [0, "pi"], t = [0, 2], k = [0.1, 0.5] }
exact = { u = "exp(-k*t)*sin(x)" }
"""
BALL = """
unknowns = ["u"]
equations = ["lap(u) = 6"]
conditions = ["u = 1 on ball"]
region = "ball"
domain = { x = [-1, 1], y = [-1, 1], z = [-1, 4] }
shapes = { ball = { centre = [0, 0, 0], radius = 1 } }
"""


def drawn(problem, name):
    return field_pictures(trained(problem).model)[name].draw().axes


def test_a_solutions_page_gives_verdict_reasons_and_constants_before_the_pictures(show):
    run = trained("ageing")
    facts = {"status": run.status, "work": run.work, "seconds": run.seconds, "seed": 0}
    solution = Solution.assess(run.model, run.history, Recipe(), facts, seconds=0.2)
    doubted = {"trusted": False, "error_estimate": None, "reasons": ["<b>x</b> < 1"], "standard_errors": {"A": None}}
    page = show(solution_page(replace(solution, result=solution.result | doubted)))
    assert page.get_by_role("status").inner_text() == "Not trusted: the error cannot be estimated\n<b>x</b> < 1"
    headings = ["Inferred constants", "Solution", "Residual", "Training", "The run", "Problem"]
    assert page.locator("h2").all_inner_texts() == headings
    assert page.locator("td").all_inner_texts()[:2] == [f"{run.model.inferred['A']:.6g}", "the data do not identify it"]
    assert page.locator("pre").inner_text() == run.model.problem.source.text


def test_one_axis_gives_lines_of_prediction_reference_and_measurements():
    solution, error = drawn("ageing", "solution")
    prediction, reference, measured = solution.lines
    model = trained("ageing").model
    assert prediction.get_ydata() == pytest.approx(model.values(prediction.get_xdata()[:, None])[:, 0])
    assert len(measured.get_xdata()) == 50
    gap = model.values(reference.get_xdata()[:, None])[:, 0] - reference.get_ydata()
    assert error.lines[0].get_ydata() == pytest.approx(np.abs(gap))
    assert error.get_yscale() == "log"


def test_a_region_is_drawn_with_its_hole_and_the_right_way_up():
    reference, predicted, error = (axes.images[0] for axes in drawn("bracket", "solution"))
    side = len(predicted.get_array())
    for image in reference, predicted, error:
        blank = {
            (x, y): image.get_array().mask[int(y * side), int(x * side)] for x in (0.25, 0.75) for y in (0.25, 0.52)
        }
        assert blank == {(0.25, 0.25): False, (0.75, 0.25): False, (0.25, 0.52): True, (0.75, 0.52): True}
        assert image.origin == "lower"
    assert reference.get_clim() == predicted.get_clim()


def test_a_parameter_gives_slices_whose_error_is_against_the_exact_solution():
    solution, errors = drawn(HEAT, "solution"), drawn(HEAT, "error")
    assert [axes.get_title() for axes in solution] == ["u at k = 0.1", "u at k = 0.3", "u at k = 0.5"]
    assert (solution[0].get_xlabel(), solution[0].get_ylabel()) == ("t", "x")
    values, error = solution[2].images[0].get_array(), errors[2].images[0]
    centres = (np.arange(len(values)) + 0.5) / len(values)
    truth = np.outer(np.sin(np.pi * centres), np.exp(-0.5 * 2 * centres))
    assert np.allclose(error.get_array(), np.maximum(np.abs(values - truth), error.norm.vmin))


def test_a_body_is_sliced_also_where_a_slice_misses_it():
    lowest, *above = drawn(BALL, "solution")
    assert lowest.get_title() == "u at z = 0"
    assert 1 - lowest.images[0].get_array().mask.mean() == pytest.approx(np.pi / 4, abs=0.01)
    assert [axes.texts[0].get_text() for axes in above] == ["no values"] * 2


@pytest.mark.parametrize("problem", ["ageing", HEAT], ids=["lines", "maps"])
def test_a_model_that_blew_up_can_still_be_drawn(problem):
    broken = Model(tuple(replace(piece, weights=piece.weights * np.nan) for piece in trained(problem).model.pieces))
    pictures = [*field_pictures(broken).values(), training(Curve([Record(0.0, 0.0, "adam", np.nan)]))]
    assert all(picture.export(dpi=30).startswith(b"\x89PNG") for picture in pictures)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pair", [(0, 0), (3, 3), (np.nan, np.inf), (-1e308, 1e308), (1e-320, 1e308)], ids=str)
def test_extreme_values_never_stop_a_figure(pair):
    values = np.array(pair, float)
    lines = [Lines("x", "u", np.arange(2), {"": np.abs(values) if log else values}, log=log) for log in (False, True)]
    maps = [
        Map("", "x", "y", (0, 1, 0, 1), (np.abs(values) if log else values)[None], log=log) for log in (False, True)
    ]
    assert all(fields("", "", parts).export(dpi=30).startswith(b"\x89PNG") for parts in (lines, maps))


def test_phases_and_the_trigger_are_marked():
    steps = [Record(work, 0, phase, 1 / work) for work, phase in enumerate(["adam", "adam", "rescue", "lbfgs"], 1)]
    (axes,) = training(Curve(steps, [(4, 0.1)])).draw().axes
    marks = {each.get_label(): each.get_paths()[0].get_extents().intervalx.tolist() for each in axes.collections}
    assert marks == {"adam": [0, 2], "rescue": [2, 3], "lbfgs": [3, 4], "rescue fires": [2, 2]}
    assert axes.get_yscale() == "log"


def test_error_in_time_finds_when_a_prediction_goes_wrong():
    problem = trained("burgers").model.problem
    points = np.zeros((22, 2))
    points[:, problem.time] = times = np.repeat(np.linspace(0, 1, 11), 2)
    values = np.tile([-2.0, 2.0], 11)[:, None]
    found = error_in_time(problem, Samples(points, values), values + times[:, None] ** 2)
    assert found == pytest.approx(np.c_[times, times**2 / 2][::2])


def test_a_comparison_gets_its_page_also_when_a_recipe_always_failed(show):
    run, nasty = trained("burgers"), "_<i>$x^$</i>"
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
    comparison["runs"] = [each | details_of(each | {"status": "stalled"}, reference) for each in comparison["runs"]]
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
    assert show((out / "index.html").read_text()).locator("img").count() == 1
    with pytest.raises(InputError, match="not empty"):
        landscape("burgers", out, **options)
