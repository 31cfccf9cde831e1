"""The training loop, and the policies that drive it."""
