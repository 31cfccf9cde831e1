import pytest

from solvers.errors import InputError
from solvers.recipe import BUILT_IN, KNOBS, load_recipe


@pytest.fixture
def recipe_of(tmp_path):
    def read(text):
        (tmp_path / "mine.toml").write_text(text)
        return load_recipe(tmp_path / "mine.toml")

    return read


@pytest.mark.parametrize(
    ("text", "phases"),
    [
        ('phases = ["Adam", "L-BFGS"]', [("adam", 1), ("lbfgs", 1)]),
        ('phases = ["adamw", "torch.optim.Adam"]', [("torch.optim.AdamW", 1), ("torch.optim.Adam", 1)]),
        ('base = "adam-lbfgs"\nopening = "SOAP"', [("soap", 0.3), ("lbfgs", 0.7)]),
        ('phases = "Gauss Newton"', [("gauss-newton", 1)]),
        ('phases = [{ Method = "adam", share = 0.25 }, "broyden"]', [("adam", 0.25), ("broyden", 1)]),
        ('base = "hybrid"\nrescue = false\npolish = "broyden"', [("adam", 0.3), ("broyden", 0.65)]),
    ],
)
def test_phases_as_people_type_them(recipe_of, text, phases):
    assert [(phase.method, phase.share) for phase in recipe_of(text).phases] == phases


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 2\nnovelty = 1", "format: this release reads format 1"),
        ("width = true", "width: input should not be true or false"),
        ("width = 2.5", "width: input should be a valid integer"),
        ("width = 10000", "width: .* 512, and is 10000"),
        ("learning_rate = nan", "learning_rate: .*finite"),
        ("phases = []", "phases: the list should have at least 1"),
        ('phases = ["sdg"]', "phases.method: input should be one of 'adam', .* and is 'sdg'"),
        ('network = "resnet"', "network: input should be one of 'mlp', .*FILE.py:Class"),
        ("network_options = { heads = 2 }", "network_options: only a network of your own"),
        ("restarts = 7", "restarts: input should be"),
        ('phases = [{ method = "adam", steps = 4 }]', "phases.steps: no such key. The keys are method, share, options"),
        ('phases = ["lbfgs", "rescue"]', "phases: .*Put adam before it"),
        ('rescue = "no"', "rescue: input should be true or false"),
        ('base = "lbfgs"\nwidth = 512\ndepth = 12\nhistory = 1000', ".*the limit is 8 GB"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_key_and_the_cause(recipe_of, text, message):
    with pytest.raises(InputError, match=f"mine.toml: {message}"):
        recipe_of(text)


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_recipes_pass_as_files(recipe_of, name):
    assert recipe_of(BUILT_IN[name].to_toml()) == BUILT_IN[name]


def test_a_dictionary_is_read_like_a_file_and_options_survive_writing(recipe_of):
    phases = [{"method": "NAdam", "options": {"betas": [0.8, 0.9]}}, "lbfgs"]
    recipe = load_recipe({"Base": "adam", "network": "Modified MLP", "activation": "SiLU", "phases": phases})
    assert (recipe.width, recipe.network, recipe.activation) == (24, "modified-mlp", "swish")
    assert recipe_of(recipe.to_toml()) == recipe == recipe.with_knobs({name: recipe.knob(name) for name in KNOBS})
    assert recipe.with_knobs({"opening": "adam"}).phases[0].options == {}
    with pytest.raises(InputError, match="not int"):
        load_recipe(3)


@pytest.mark.parametrize(
    ("text", "restarts"), [("", True), ("grow = false", False), ("grow = false\nrestarts = true", True)]
)
def test_restarts_follow_growth_unless_they_are_set(recipe_of, text, restarts):
    assert recipe_of(text).may_restart == restarts


def test_a_knob_acts_only_where_a_phase_reads_it():
    assert [BUILT_IN[name].uses("schedule") for name in ("auto", "lbfgs", "hybrid")] == [False, False, True]
