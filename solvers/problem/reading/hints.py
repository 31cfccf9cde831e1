"""What to say about a name that stands for nothing."""

from collections.abc import Collection, Sequence

from solvers.errors import InputError
from solvers.problem.algebra.naming import did_you_mean


def undeclared(
    name: str, values: Collection[str], functions: Collection[str], unknowns: Sequence[str], axes: Sequence[str]
) -> InputError:
    return InputError(f"{name} is not declared", hint=_hint(name, [*values, "pi"], functions, unknowns, axes))


def no_function(name: str, values: Collection[str], functions: Collection[str]) -> InputError:
    if name in values or name == "pi":
        hint = f"Write a product with a star: {name}*(...)."
    else:
        hint = did_you_mean(name, functions) or f"The functions are {', '.join(sorted(functions))}."
    return InputError(f"{name} is not a function", hint=hint)


def _hint(name: str, known: list[str], functions: Collection[str], unknowns: Sequence[str], axes: Sequence[str]) -> str:
    if name in functions:
        return f"It is a function: write {name}(...)."
    if name == "e":
        return "Write e^x as exp(x)."
    if name in ("i", "j"):
        return f'The imaginary unit is i, in a problem with complex unknowns: complex = ["{unknowns[0]}"].'
    for cut in range(1, min(len(name), 64)):
        head, tail = name[:cut], name[cut:]
        if head in ("d", "Delta") and tail in unknowns:
            return f"Write derivatives like {tail}_{axes[0]} or lap({tail})."
        if head in known and tail in known and head != tail:
            return f"Did you mean {head}*{tail}?"
        if head in unknowns and tail.startswith("_"):
            return f"Derivatives are taken along the axes in [domain]: {', '.join(axes)}."
    return f"{did_you_mean(name, known) or ''} Give it a value in [constants], or a range in [domain].".strip()
