"""Networks and optimisers of the user's own."""

import pickle
import shutil

import numpy as np
import pytest

from solvers.errors import InputError
from solvers.model.model import Model
from solvers.progress import Budget
from solvers.recipe import Recipe, load_recipe, read_recipe
from solvers.training.train import train
from solvers.verdict.verdict import judge
from tests.support import own_code
from tests.support.problems import CODE, stated

TIMES = np.linspace(0, 2, 20)[:, None]


@pytest.fixture(scope="module")
def decay():
    return stated("u' = -u", ["u = 1 at t = 0"], {"t": [0, 2]})


@pytest.fixture(scope="module")
def trained(decay, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    shutil.copy(own_code.__file__, folder)
    (folder / "recipe.toml").write_text(
        'network = "own_code.py:Net"\nnetwork_options = { spread = 2.0 }\npoints = 64\n'
        'phases = [{ method = "own_code.py:SignDescent", share = 0.1, options = { shrink = 0.5 } }, "gauss-newton"]'
    )
    assert read_recipe(folder / "recipe.toml").code == {}
    recipe = pickle.loads(pickle.dumps(load_recipe(folder / "recipe.toml").with_knobs({"width": 6})))
    shutil.rmtree(folder)
    return train(decay, recipe, Budget(work=1))


def test_they_train_far_from_their_file_and_the_verdict_works(trained):
    assert list(dict.fromkeys(r.phase for r in trained.history.records)) == ["own_code.py:SignDescent", "gauss-newton"]
    assert trained.model.parameters == 50
    assert np.abs(trained.model.values(TIMES) - np.exp(-TIMES)).max() < 1e-3 and judge(trained.model).trusted


def test_a_stored_model_runs_only_the_code_that_is_passed_and_notices_a_change(trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_code.py").write_text("open('ran', 'w')")
    stored, text = trained.model.to_bytes(), CODE["own_code.py"]
    closed = Model.from_bytes(stored)
    assert closed.parameters == 50 and closed.to_bytes() == stored
    with pytest.raises(InputError, match=r"--code own_code\.py"):
        closed.values(TIMES)
    assert not (tmp_path / "ran").exists()
    commented = Model.from_bytes(stored, code={"own_code.py": text + "# a remark"})
    np.testing.assert_array_equal(commented.values(TIMES, (1,)), trained.model.values(TIMES, (1,)))
    with pytest.raises(InputError, match="not the network that the model was trained with"):
        Model.from_bytes(stored, code={"own_code.py": text.replace("nn.Tanh", "nn.Sigmoid")}).values(TIMES)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"network": "own_code.py:Absent"}, "defines no class Absent"),
        ({"network": "own_code.py:SignDescent"}, "must be a torch.nn.Module"),
        ({"network": "own_code.py:Wide"}, r"gives \[5, 2\], and not \[5, 1\]"),
        ({"network": "own_code.py:Centred"}, "depends on the other points"),
        ({"network": "own_code.py:Broken"}, r"own_code.py:Broken: line \d+: AttributeError"),
        ({"network": "own_code.py:Net", "network_options": {"colour": 1}}, "unexpected keyword argument 'colour'"),
        ({"network": "typo.py:Net"}, "typo.py: SyntaxError.*line 1"),
        ({"phases": ["own_code.py:Net"]}, "must be a torch.optim.Optimizer"),
        ({"phases": ["adam", {"method": "SGD", "options": {"momentun": 0.9}}]}, "SGD: TypeError.*momentun"),
        ({"phases": [{"method": "soap", "options": {"betas": [1, 2]}}]}, "options.betas: input should be less than 1"),
        ({"phases": [{"method": "lbfgs", "options": {"history": 0}}]}, "history: input should be greater"),
        ({"phases": [{"method": "lbfgs", "options": {"lr": 1}}]}, "no such option. The options are history"),
    ],
)
def test_a_fault_in_them_is_refused_with_its_cause_before_any_step(decay, fields, message):
    recipe = Recipe(**fields).with_code(CODE | {"typo.py": "class Net(:"})
    with pytest.raises(InputError, match=message):
        train(decay, recipe, Budget(work=1), watch=lambda *_: pytest.fail("it began to train"))
