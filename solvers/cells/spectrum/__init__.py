"""The lowest modes of an eigenvalue problem, on cells."""
