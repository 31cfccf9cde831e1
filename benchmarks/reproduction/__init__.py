"""The published study of the hybrid optimiser, run again with pinnsmith's own commands."""
