"""Domains, places and outlines."""
