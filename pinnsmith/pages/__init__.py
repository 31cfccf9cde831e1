"""Models and studies as pages."""
