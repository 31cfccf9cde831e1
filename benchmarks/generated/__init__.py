"""Seeded problems with known answers, on which the verdict is measured. No answer is written into a problem."""
