"""From a file's entries to a problem."""
