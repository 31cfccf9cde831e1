"""Tells a user's objective from a problem. Loads nothing heavy."""

import re
from pathlib import Path

NAMED = re.compile(r"(.+\.py)(?::+\s*(.*))?", re.IGNORECASE)


def is_code(subject: object) -> bool:
    return callable(subject) or (isinstance(subject, str | Path) and bool(NAMED.fullmatch(str(subject).strip())))
