"""One figure a file. Each turns plain arrays into a Picture."""
