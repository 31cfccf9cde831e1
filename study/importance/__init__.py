"""Which knobs mattered: functional ANOVA of a surrogate of the objective. docs/importances.md has the method."""
