"""Judging an answer without a reference."""
