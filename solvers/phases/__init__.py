"""The optimisers, one a file, behind one protocol. `solvers.recipe.PHASES` names them."""
