"""What the page of a solution draws and says."""

import re
from dataclasses import replace

import numpy as np
import pytest

import pinnsmith
from dashboards.figures.training import Curve, training
from pinnsmith.pages.extremes import extremes
from pinnsmith.pages.fields import FieldViews
from pinnsmith.pages.solution import solution_page
from pinnsmith.pages.survey import Survey
from pinnsmith.terminal.summary import summary
from solvers.model.model import Model
from solvers.progress import Record
from tests.support.solutions import solved
from tests.support.stating import HEAT, text_of

COOLING = text_of(
    "u_t = k*u_xx",
    "u = sin(x) at t = 0; u = 0 on boundary",
    domain={"x": [0, "pi"], "t": [0, 2], "k": [0.1, 0.5]},
    exact={"u": "exp(-k*t)*sin(x)"},
)
BALL = text_of(
    "lap(u) = 6",
    "u = 1 on ball",
    domain={"x": [-1, 1], "y": [-1, 1], "z": [-1, 4]},
    region="ball",
    shapes={"ball": {"centre": [0, 0, 0], "radius": 1}},
)
PLANE = text_of("lap(u) = 0", "u = x + 2*y on boundary", "x y", outputs={"total": "integral(u)"})
BEAM = text_of(
    "sxx_x + sxy_y = 0; sxy_x + syy_y = 1",
    "u = 0 at x = 0; v = 0 at x = 0; sxx = 0 at x = 2; sxy = 0 at x = 2; syy = 0 at y = 0; sxy = 0 at y = 0; "
    "syy = 0 at y = 1; sxy = 0 at y = 1",
    unknowns="u v",
    domain={"x": [0, 2], "y": [0, 1]},
    axes="x y",
    define={"sxx": "u_x + 0.3*v_y", "syy": "v_y + 0.3*u_x", "sxy": "0.35*(u_y + v_x)"},
)
LID = text_of(
    "lap(u) = p_x; lap(v) = p_y; u_x + v_y = 0",
    "u = 0 on boundary; v = 0 on boundary; u = 1 at y = 1; p = 0 at x = 0.5, y = 0.5",
    "x y",
    "u v p",
)


def panels(solution, picture):
    sheet = solution.plot(picture)
    return sheet.axes[: sheet.count]


def test_the_verdict_and_the_numbers_come_before_the_pictures(show):
    solution = solved("ageing")
    doubted = {"trusted": False, "error_estimate": None, "reasons": ["<b>x</b> < 1"], "standard_errors": {"A": None}}
    page = show(solution_page(replace(solution, result=solution.result | doubted)))
    assert page.get_by_role("status").inner_text() == "NOT trusted: the error cannot be estimated.\n<b>x</b> < 1"
    headings = page.locator("h2").all_inner_texts()
    assert headings[0] == "Inferred constants" and headings.index("Extremes") < headings.index("Solution")
    assert page.locator("td").all_inner_texts()[:2] == [f"{solution.model.inferred['A']:.6g}", "not identified"]
    assert page.locator("pre").inner_text() == solution.model.problem.source.text


@pytest.mark.parametrize("width", [1200, 360], ids=["desktop", "phone"])
def test_pointing_at_a_map_reads_its_value(show, width):
    page = show(solution_page(solved(PLANE)))
    page.set_viewport_size({"width": width, "height": 900})
    tile = page.locator(".tile").first
    tile.hover()
    x, y, u = map(float, re.findall(r"= ([-\d.e]+)", tile.locator("output").inner_text()))
    assert u == pytest.approx(x + 2 * y, abs=1e-4) and 0.3 < x < 0.7 and 0.3 < y < 0.7
    assert tile.bounding_box()["width"] > 330
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_outputs_extremes_and_cells_are_told():
    solution = solved(PLANE)
    assert re.search(r"total = 1.5 ± \d.*\n.* on \d+ cells?\.", summary(solution))
    (row,) = extremes(FieldViews(solution.model).survey).rows
    assert [cell.replace("\u00a0", " ") for cell in row] == ["u", "0", "x = 0, y = 0", "3", "x = 1, y = 1"]


def test_measurements_lie_over_the_fit_with_a_band_and_their_misfit():
    solution = solved("ageing")
    (fit, misfit), data = panels(solution, "measurements"), solution.model.problem.data
    line, dots = fit.lines
    assert line.get_ydata() == pytest.approx(solution(t=line.get_xdata()))
    assert np.array_equal(dots.get_ydata(), data.values[:, 0])
    assert misfit.lines[0].get_ydata() == pytest.approx(data.values[:, 0] - solution(t=data.points[:, 0]))
    times, edge = fit.collections[0].get_paths()[0].vertices.T
    assert np.abs(edge - solution(t=times)) == pytest.approx(2 * solution.band(t=times), rel=0.05)


def test_a_reference_at_one_time_is_drawn_there_alone(tmp_path):
    x = np.linspace(0, 1, 11)
    np.savetxt(
        tmp_path / "r.csv",
        np.c_[x, 0 * x + 0.5, np.exp(-0.5) * np.sin(np.pi * x)],
        delimiter=",",
        header="x,t,u",
        comments="",
    )
    solution = solved(text_of("pi^2*u_t = u_xx", HEAT, reference=str(tmp_path / "r.csv")))
    assert "difference" not in FieldViews(solution.model).details()
    line, dots = panels(solution, "reference")[0].lines
    assert line.get_label() == "t = 0.5" and dots.get_xdata() == pytest.approx(x)


def test_a_region_is_drawn_with_its_hole_and_its_cells():
    solution = solved("bracket")
    values = panels(solution, "solution")[0].collections[0].get_array()
    blank = {
        (x, y): values.mask[int(y * len(values)), int(x * len(values))] for x in (0.25, 0.75) for y in (0.25, 0.52)
    }
    assert blank == {(0.25, 0.25): False, (0.75, 0.25): False, (0.25, 0.52): True, (0.75, 0.52): True}
    outlines = panels(solution, "uncertainty")[0].collections[-1].get_paths()
    assert len(outlines) == len(set(solution.model.pieces[0].solution.parts.cells))


def test_a_parameter_gives_slices_whose_difference_is_from_the_exact_solution():
    solution = solved(COOLING, "network")
    maps, differences = panels(solution, "solution"), panels(solution, "difference")
    assert [axes.get_title() for axes in maps] == ["u at k = 0.1", "u at k = 0.3", "u at k = 0.5"]
    assert (maps[0].get_xlabel(), maps[0].get_ylabel()) == ("t", "x")
    values, gaps = maps[2].collections[0].get_array(), differences[2].collections[0]
    shares = np.linspace(0, 1, len(values))
    truth = np.outer(np.sin(np.pi * shares), np.exp(-0.5 * 2 * shares))
    assert np.allclose(gaps.get_array(), np.abs(values - truth).clip(*gaps.get_clim()))


def test_a_body_is_sliced_where_it_is():
    for axes in panels(solved(BALL, "network"), "solution"):
        assert abs(float(axes.get_title().split("=")[1])) < 0.3
        assert np.ptp(axes.collections[0].get_array().compressed()) > 0.8


def test_an_elastic_body_is_drawn_deformed():
    solution = solved(BEAM)
    picture = FieldViews(solution.model).details()["displacement"]
    factor = float(re.search(r"at (\S+) times", picture.caption)[1])
    lowest = min(path.vertices[:, 1].min() for path in picture.draw().axes[0].collections[1].get_paths() if len(path))
    assert lowest == pytest.approx(factor * solution("v", x=2, y=0), rel=0.01)


def test_a_flow_has_streamlines_and_its_singular_corner_is_marked():
    solution = solved(LID, budget=1.5)
    assert len(panels(solution, "velocity")[0].patches) > 10
    pressure = panels(solution, "solution")[2]
    assert pressure.lines[0].get_xydata().tolist() in ([[0, 1]], [[1, 1]])
    assert "unbounded" in extremes(FieldViews(solution.model).survey).rows[2]
    assert "p grows without bound near x = " in summary(solution)


@pytest.mark.parametrize("problem", ["ageing", COOLING], ids=["lines", "maps"])
def test_a_model_that_blew_up_can_still_be_drawn(problem):
    pieces = solved(problem, "network").model.pieces
    broken = Model(tuple(replace(piece, weights=piece.weights * np.nan) for piece in pieces))
    views = FieldViews(broken)
    pictures = [views.solution(), *views.details().values(), training(Curve([Record(0.0, 0.0, "adam", np.nan)]))]
    assert all(picture.export(dpi=30).startswith(b"\x89PNG") for picture in pictures)


def test_the_peak_just_after_an_impulse_is_found():
    doses = {
        "unknowns": "c",
        "equations": "c' = -1.2*c + 500*(t > 0)*delta(mod(t, 8))",
        "conditions": "c = 500 at t = 0",
    }
    model = pinnsmith.solve(doses | {"domain": {"t": [0, 72]}}, budget=1, tol=1e-7).model
    assert Survey(model).extremes[0][1].value == pytest.approx(500 / (1 - np.exp(-9.6)), abs=1e-3)
