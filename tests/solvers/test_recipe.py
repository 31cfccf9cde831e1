import pytest

from solvers.errors import InputError
from solvers.recipe import BUILT_IN, load_recipe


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
        ('phases = ["sgd"]', "phases.method: input should be one of 'adam', .* and is 'sgd'"),
        ('phases = [{ method = "adam", steps = 4 }]', "phases.steps: no such key. The keys are method, share"),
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
