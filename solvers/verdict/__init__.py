"""Judging an answer without a reference.

`estimate.py` and what it imports linearise a network densely, and sum up what they find in an `Estimate`
(`record.py`). Everything else works from that record and from the model's values, whatever kind of model it is.
"""
