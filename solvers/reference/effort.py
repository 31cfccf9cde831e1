"""The bound on a classical solver's work. It is counted, not timed, so that every machine finds the same answer."""


class Unsolved(Exception):
    """The method does not suit the problem, does not converge, or has used up its effort."""


class Diverged(Unsolved):
    """A finer grid may yet succeed."""


class Effort:
    """One unit is about a second of one core."""

    def __init__(self, units: float) -> None:
        self.left = units

    def spend(self, microunits: float) -> None:
        self.left -= 1e-6 * microunits
        if self.left < 0:
            raise Unsolved("out of effort")
