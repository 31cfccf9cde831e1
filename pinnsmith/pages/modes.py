"""The modes of an eigenvalue problem, side by side."""

from dashboards.figures.fields import Panel, fields
from dashboards.picture import Picture
from pinnsmith.pages.fields import FieldViews
from solvers.model.model import Model

_MOST_PANELS = 12


def modes_picture(model: Model) -> Picture:
    parts: list[Panel] = []
    shown = 0
    while shown < len(model.modes) and len(parts) < _MOST_PANELS:
        shown += 1
        parts += FieldViews(model.mode(shown), mode=shown).shapes()
    caption = "Each mode's size is arbitrary: its square integrates to 1."
    caption += f" The first {shown} of {len(model.modes)} are shown." * (shown < len(model.modes))
    return fields("Modes", caption, parts)
