"""The manual's examples of new phases, networks and optimisers, as they are printed."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

from solvers import recipe
from solvers.model.model import Model
from solvers.network.mlp import Mlp
from solvers.progress import Budget
from solvers.recipe import Recipe, load_recipe
from solvers.training.train import train
from solvers.verdict.verdict import judge
from tests.support.problems import stated

DOCS, TIMES = Path(__file__).parents[2] / "docs", np.linspace(0, 2, 20)[:, None]
IMPORTS = """
from collections.abc import Iterator
from dataclasses import dataclass
from torch import Tensor
from solvers.loss.loss import Loss
from solvers.phases.protocol import Stage, Step
"""


@dataclass(frozen=True)
class Sines(Mlp):
    def _activation(self, index):
        return Mlp(self.sizes, activation="sin")._activation(index)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def decay():
    return stated("u' = -u", ["u = 1 at t = 0"], {"t": [0, 2]})


def test_a_phase_with_options_is_one_file_and_one_line(decay, monkeypatch):
    monkeypatch.setitem(sys.modules, "descent", module := ModuleType("descent"))
    exec(IMPORTS + blocks("architecture.md", "python")[0], vars(module))
    monkeypatch.setitem(recipe.PHASES, "descent", "descent:Descent")
    recipes = [
        Recipe(phases={"method": "descent", "options": {"rate": rate}}, march=False, grow=False)
        for rate in (1e-9, 0.01)
    ]
    still, moved = (train(decay, each, Budget(work=0.2)).history.records[-1].loss for each in recipes)
    assert moved < 0.5 * still


def test_a_network_is_one_file_and_one_line(decay, monkeypatch):
    monkeypatch.setitem(recipe.NETWORKS, "sines", f"{__name__}:Sines")
    model = Model.from_bytes(train(decay, Recipe(network="sines", points=64), Budget(work=0.2)).model.to_bytes())
    assert isinstance(model.pieces[0].network, Sines) and np.abs(model.values(TIMES) - np.exp(-TIMES)).max() < 1e-3


def test_the_recipes_in_the_manual_load_and_the_users_own_classes_train(decay, tmp_path):
    (tmp_path / "mine.py").write_text(*blocks("recipes.md", "python"))
    for text in blocks("recipes.md", "toml"):
        (tmp_path / "mine.toml").write_text(text)
        own = load_recipe(tmp_path / "mine.toml")
    model = train(decay, own, Budget(work=1, tol=1e-4)).model
    assert np.abs(model.values(TIMES) - np.exp(-TIMES)).max() < 1e-3 and judge(model).trusted


def test_the_manual_names_every_key_of_a_recipe():
    text = (DOCS / "recipes.md").read_text(encoding="utf-8")
    names = {*Recipe.model_fields, *recipe.PHASES, *recipe.NETWORKS} - {"format"}
    assert [name for name in names if f"`{name}`" not in text] == []
