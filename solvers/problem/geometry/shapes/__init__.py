"""Shapes in space, one kind a file."""

from importlib import import_module

from solvers.problem.geometry.shapes.protocol import Entry

_FILES = ("polygon", "box", "ball", "mesh")
_KINDS: list[type[Entry]] = [import_module(f"{__name__}.{name}").Keys for name in _FILES]
SHAPE_KEYS = [key for kind in _KINDS for key in kind.model_fields]


def entry_of(table: object) -> Entry:
    """The kind is told by the keys."""
    given = {key.strip().lower().replace("center", "centre") for key in table} if isinstance(table, dict) else set()
    fitting = [kind for kind in _KINDS if given & set(SHAPE_KEYS) <= set(kind.model_fields)]
    if not (given and fitting):
        needed = ([key for key, field in kind.model_fields.items() if field.is_required()] for kind in _KINDS)
        raise ValueError("a shape has either " + ", or ".join(map(" and ".join, needed)))
    return min(fitting, key=lambda kind: len(kind.model_fields)).model_validate(table)
