"""Solutions to score against: closed forms, users' files and classical solvers. Training never reads them."""

from solvers.reference.lookup import reference_for
from solvers.reference.reference import Reference

__all__ = ["Reference", "reference_for"]
