"""Symbolic expressions, their derivatives and their values."""
