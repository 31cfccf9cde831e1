"""Known functions that a problem's statement foretells."""
