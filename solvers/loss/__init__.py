"""Terms, points, weights, residuals and their Jacobian."""
