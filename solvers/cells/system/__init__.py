"""The equations of one window of cells, and their solution."""
