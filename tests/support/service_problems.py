"""Problems that train in a fraction of a second."""

DECAY = """
unknowns = ["y"]
equations = ["y' = -y"]
conditions = ["y = 1 at t = 0"]
domain = { t = [0, 1] }
exact = { y = "exp(-t)" }
"""

WITHOUT_REFERENCE = """
unknowns = ["u"]
equations = ["lap(u) = -1"]
conditions = ["u = 0 on boundary"]
domain = { x = [0, 1], y = [0, 1] }
"""
