"""From text to an expression."""
