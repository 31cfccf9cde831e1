"""A user's own Python code: how it reaches the workers, what identifies it, and how a trial runs it."""
