"""Text and tables in, whole files out."""
