"""Local networks on cells that split where the error is."""
