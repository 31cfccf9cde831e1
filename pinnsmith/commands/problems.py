def problems() -> None:
    """List the built-in problems.

    Example: pinnsmith problems
    """
    from solvers.problem.catalogue import built_in, summary

    catalogue = built_in()
    for name, path in catalogue.items():
        print(name.ljust(max(map(len, catalogue)) + 1), summary(path))
