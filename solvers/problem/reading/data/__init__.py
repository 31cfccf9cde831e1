"""Measurements, references and tables: from the columns of a file to the quantities of a problem."""
