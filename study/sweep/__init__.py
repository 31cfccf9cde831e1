"""A sweep over a problem's constants: its cases, its directory and its table."""
