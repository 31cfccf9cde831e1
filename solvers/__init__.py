"""One PINN: the problem, its classical reference, the network, the optimisers and the verdict."""
