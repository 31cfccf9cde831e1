"""The quantities that a problem asks for, each with an estimate of its error."""
