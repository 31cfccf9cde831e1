"""A solution in a few lines."""

from solvers.layout import PAGE
from solvers.solution import Solution


def summary(solution: Solution) -> str:
    result = solution.result
    estimate = "unknown" if result["error_estimate"] is None else f"{result['error_estimate']:.1e}"
    lines = [f"{'Trusted' if result['trusted'] else 'NOT trusted'}: the estimated error is {estimate}."]
    lines += [f"- {reason}" for reason in result["reasons"]]
    if result["error"] is not None:
        lines.append(f"Against the reference ({result['reference']}) the error is {result['error']:.1e}.")
    for name, error in result["standard_errors"].items():
        value = result["inferred"][name]
        lines.append(f"{name} is not identified." if error is None else f"{name} = {value:.6g} ± {error:.2g}")
    page = f" See {solution.directory / PAGE}." if solution.directory else ""
    return "\n".join([*lines, f"Trained for {result['seconds']:.1f} s ({result['status']}).{page}"])
