"""What people write at their first try."""

from solvers.problem.load import load_problem


def test_a_reference_file_goes_with_the_constants_that_it_was_made_for():
    assert load_problem("burgers", {"nu": "0.01/pi"}).reference is not None
    assert load_problem("burgers", {"nu": 0.1}).reference is None


def test_a_tables_units_are_remarked_on_once():
    rod = {
        "unknowns": "T",
        "equations": "dx(k(T)*T_x) = 1",
        "conditions": "T = 300 on boundary",
        "domain": {"x": [0, 1]},
    }
    (remark,) = load_problem(rod | {"tables": {"k": {"T (K)": [250, 500], "k (W/m/K)": [2, 1]}}}).remarks
    assert "k in W/m/K against T in K from 250 to 500" in remark and remark.count("taken to be") == 1
