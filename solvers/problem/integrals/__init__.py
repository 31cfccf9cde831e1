"""Integrals, extremes and values at other points, for equations and for outputs."""
