"""What a study found: `python -m study.report`. Loads neither torch nor Ray."""
