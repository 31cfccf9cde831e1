"""Problems stated in a line or two."""

import tomli_w

from solvers.problem.load import parse_problem
from solvers.problem.problem import Source

HEAT = "u = 0 on boundary; u = sin(pi*x) at t = 0"
HOLED = {
    "shapes": {"plate": {"box": [[0, 1], [0, 1]]}, "hole": {"centre": [0.5, 0.5], "radius": 0.2}},
    "region": "plate - hole",
}


def text_of(equations, conditions="", axes="x t", unknowns="u", **fields):
    """Lists are separated by semicolons. Axes run from 0 to 1 unless `domain` says otherwise."""
    listed = {"equations": equations, "conditions": conditions}
    listed = {key: [part.strip() for part in text.split(";") if part.strip()] for key, text in listed.items()}
    domain = {name: [0, 1] for name in axes.split()} | fields.pop("domain", {})
    return tomli_w.dumps({"unknowns": unknowns.split(), **listed, "domain": domain, **fields})


def state(*arguments, files=None, **fields):
    return parse_problem(Source("stated", text_of(*arguments, **fields), files or {}))
