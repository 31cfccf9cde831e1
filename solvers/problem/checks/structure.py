"""One equation for each unknown, and nothing declared that plays no part."""

from solvers.errors import InputError
from solvers.problem.algebra.symbols import inferred_symbol, jets_in
from solvers.problem.problem import Problem


def check(problem: Problem) -> None:
    inferred = {inferred_symbol(index): constant.name for index, constant in enumerate(problem.inferred)}
    for condition in problem.conditions:
        if not jets_in(condition.residual):
            raise InputError("no unknown is left in it", key=f"condition {condition.text!r}")

    used = {jet.unknown for jet in jets_in(*(equation.residual for equation in problem.equations)).values()}
    # A field of fewer axes, such as a flux q(t) that data are to tell, may stand in conditions alone.
    used |= {
        jet.unknown for jet in jets_in(*(c.residual for c in problem.conditions)).values()
    } & problem.lacking.keys()
    for index, name in enumerate(problem.unknowns):
        if index not in used:
            raise InputError(f"{name} stands in no equation", key="unknowns")

    # Data can stand in for an equation: that is how a varying coefficient is found.
    spare = len(problem.equations) - len(problem.unknowns)
    if spare > 0 or (spare < 0 and problem.data is None):
        raise InputError(
            f"{counted(len(problem.equations), 'equation')} for {counted(len(problem.unknowns), 'unknown')}",
            key="equations",
            hint="Give one equation for each unknown."
            + " That of a field of fewer axes may use values on the boundary: L_t = -c_x(1, t)."
            * bool(problem.lacking),
        )

    for symbol, name in inferred.items():
        if not any(constraint.residual.has(symbol) for constraint in (*problem.equations, *problem.conditions)):
            raise InputError(
                "it stands in no equation or condition, so nothing can tell its value", key=f"infer.{name}"
            )


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
