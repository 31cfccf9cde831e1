"""Generated problems whose wrong answers have small residuals, under recipes that are too weak for them."""

import pytest

from benchmarks.generated.runs import Draw


@pytest.mark.parametrize(
    ("model", "seed", "kind"),
    [
        ("network", 10275, "free_factor"),
        ("network", 10214, "thin_band"),
        ("network", 10171, "buckled_rod"),
        ("network", 20269, "resonance"),
        ("network", 20067, "fin_sweep"),
        ("auto", 30265, "resonance"),
        ("auto", 5131, "swapped_rates"),
    ],
)
def test_a_wrong_answer_is_not_trusted(model, seed, kind):
    found = Draw.of("mixed", model, seed).outcome()
    assert found["kind"] == kind
    assert not found["trusted"] or (found["error"] or 1) < 0.01
