"""A model's values at many points, in files."""
