import numpy as np
import pytest

from solvers.problem.features import features_of
from solvers.problem.load import load_problem
from tests.support.stating import HOLED, state

PULSES = [
    "where({a} - {w} < x < {a} + {w}, 7, 0)",
    "7*step(x - {a} + {w})*step({a} + {w} - x)",
    "7*sech((x - {a})/{w})^2",
    "3.5*(tanh(9*(x - {a} + {w})/{w}) - tanh(9*(x - {a} - {w})/{w}))",
    "7*exp(-((x - {a})/{w})^2)",
    "7/(1 + ((x - {a})/{w})^2)",
    "7*max(0, 1 - abs(x - {a})/{w})",
    "7*exp(-((x - {a})/{w})^2 - 8000/u)",
    "u*erf(9*(x - {a} + {w})/{w}) - u*erf(9*(x - {a} - {w})/{w})",
]


def held(features, points):
    points = np.atleast_2d(points)[:, None]
    return np.all((features.low <= points) & (points <= features.high), axis=2).any(axis=1)


def volume(features):
    return (features.unit_high - features.unit_low).prod(axis=1).sum()


def of_source(source, **more):
    problem = state(f"lap(u) = {source}", "u = 0 on boundary", "x y", **more)
    return features_of(problem, problem.equations[0])


@pytest.mark.parametrize("pulse", PULSES)
@pytest.mark.parametrize(("middle", "width"), [(0.5, 1e-3), (0.3719, 1e-6)])
def test_a_pulse_is_boxed_however_it_is_written(pulse, middle, width):
    problem = state("u_xx = sin(5*x) + " + pulse.format(a=middle, w=width), "u = 0 on boundary", "x")
    features = features_of(problem, problem.equations[0])
    assert held(features, middle + width * np.linspace(-0.5, 0.5, 9)[:, None]).all()
    assert volume(features) < 300 * width
    assert features.lost is None
    assert features.masses.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", ["allen-cahn", "bracket", "burgers", "cube", "helmholtz", "inclusion", "kovasznay"])
def test_ordinary_problems_have_none(name):
    problem = load_problem(name)
    assert not any(len(features_of(problem, each)) for each in (*problem.equations, *problem.conditions))


@pytest.mark.parametrize("source", ["sin(300*x)*sin(200*y)", "sin(x)/x + u_x/x", "tanh((x - y)/1e-4)"])
def test_waves_radii_and_lone_fronts_are_none(source):
    assert not len(of_source(source))


def test_a_weak_spot_is_found_beside_a_strong_one():
    features = of_source("1e12*exp(-((x-.2)^2 + (y-.2)^2)/1e-14) + 1e3*exp(-((x-.7)^2 + (y-.6)^2)/1e-6)")
    assert held(features, [[0.2, 0.2], [0.7, 0.6]]).all()


def test_a_spot_in_a_hole_does_not_count():
    assert not len(of_source("exp(-((x - 0.5)^2 + (y - 0.5)^2)/1e-8)", **HOLED))


def test_a_slanted_band_is_boxed_and_a_hairline_is_lost():
    band = of_source("exp(-(x - y - 0.1)^2/1e-6)")
    assert band.lost is None
    assert held(band, np.linspace([0.11, 0.01], [0.99, 0.89], 50)).all()
    x, y = of_source("exp(-(x - y - 0.1)^2/1e-14)").lost
    assert x - y == pytest.approx(0.1, abs=1e-6)


def test_a_thin_layer_between_two_steps_is_one_whatever_its_value():
    problem = state("dx((1 + step(x - 0.5) + step(x - 0.5001))*u_x) = 1", "u = 0 on boundary", "x")
    assert held(features_of(problem, problem.equations[0]), [0.50005]).all()


def test_a_spot_on_a_curved_boundary():
    spot = "exp(-((x - 0.5)^2 + (y - 0.7)^2)/1e-10)"
    problem = state("lap(u) = 0", f"u = x + {spot} on boundary", "x y", **HOLED)
    features = features_of(problem, problem.conditions[0])
    points, _ = problem.conditions[0].place.locate((features.unit_low + features.unit_high) / 2)
    assert np.abs(points - [0.5, 0.7]).max() < 1e-4
    assert held(features, [0.500001, 0.7 - 2.5e-12]).all()
