"""Meshes from files: reading them, their outlines, and finding points in them."""
