import gc
import warnings

import numpy as np
import pytest

from dashboards.figures.fields import fields
from dashboards.figures.lines import Lines
from dashboards.figures.maps import Map, Plane
from dashboards.figures.seeds import seeds
from dashboards.figures.training import Curve, training
from dashboards.page import Page
from dashboards.picture import PHONE_WIDTH
from dashboards.tiles import PHONE_DPI
from solvers.progress import Record


@pytest.mark.parametrize("pair", [(0, 0), (3, 3), (np.nan, np.inf), (-1e308, 1e308), (1e-320, 1e308)], ids=str)
def test_extreme_values_never_stop_a_figure(pair):
    gc.collect()  # Other modules' unclosed connections warn whenever they are collected.
    warnings.simplefilter("error")  # pytest restores the filters after each test
    values, plane = np.array(pair, float), Plane({"x": np.arange(2.0), "y": np.arange(2.0)})
    lines = [Lines("x", "u", np.arange(2), {"": np.abs(values) if log else values}, log=log) for log in (False, True)]
    maps = [Map("", plane, np.tile(np.abs(values) if log else values, (2, 1)), log=log) for log in (False, True)]
    assert fields("", "", [*lines, *maps]).export(dpi=30).startswith(b"\x89PNG")


def test_phases_and_the_trigger_are_marked():
    steps = [Record(work, 0, phase, 1 / work) for work, phase in enumerate(["adam", "adam", "rescue", "lbfgs"], 1)]
    (axes,) = training(Curve(steps, [(4, 0.1)])).draw().axes
    marks = {each.get_label(): each.get_paths()[0].get_extents().intervalx.tolist() for each in axes.collections}
    assert marks == {"adam": [0, 2], "rescue": [2, 3], "lbfgs": [3, 4], "rescue fires": [2, 2]}
    assert axes.get_yscale() == "log"


def test_a_wide_chart_is_drawn_anew_for_a_phone(page, show):
    page.set_viewport_size({"width": 360, "height": 700})
    show(Page("", [seeds({"adam": [0.1, 0.2], "hybrid": [0.01, 0.03]}, "error")]).html())
    assert page.evaluate("document.images[0].naturalWidth") == pytest.approx(PHONE_WIDTH * PHONE_DPI, abs=1)
