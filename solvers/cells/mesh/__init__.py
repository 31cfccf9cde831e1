"""Cells, the parts that outlines cut them into, and points on their faces. Loads no torch."""
