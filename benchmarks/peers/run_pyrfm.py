"""pyRFM's random features on pieces of x and slabs of time, by Newton's method with dense least squares.

The pieces are graded towards the fronts, whose places pyRFM is thus told and the other tools are not.
"""

from itertools import pairwise

import numpy as np
import pyrfm
import torch

from benchmarks.peers.stopwatch import Stopwatch, command_line

EDGES = {
    "burgers": [0, 0.008, 0.03, 0.1, 0.35, 1],
    "allen-cahn": [0, 0.02, 0.08, 0.25, 0.42, 0.475, 0.5, 0.525, 0.58, 0.75, 0.95, 0.99, 1],
}
"""For positive x; mirrored."""
DIFFUSIVITY = {"burgers": 0.01 / np.pi, "allen-cahn": 1e-4}
BEST = {"burgers": (100, 6), "allen-cahn": (55, 4)}
"""Features of a piece, and slabs: the quickest of those tried that reach the target."""


class Slab:
    def __init__(self, problem: str, length: float, features: int, seed: int) -> None:
        self.problem, self.length, half = problem, length, np.array(EDGES[problem])
        self.edges, generator = np.r_[-half[:0:-1], half], torch.Generator().manual_seed(seed)
        self.pieces = [
            pyrfm.RFTanH(
                2, torch.tensor([(a + b) / 2, length / 2]), torch.tensor([(b - a) / 2, length / 2]), features, generator
            )
            for a, b in pairwise(self.edges)
        ]
        nodes = (np.polynomial.legendre.leggauss(round(1.25 * features**0.5))[0] + 1) / 2
        self.x, t = (self.edges[:-1, None] + np.diff(self.edges)[:, None] * nodes).ravel(), length * nodes
        inside = [each.ravel() for each in np.meshgrid(self.x, t, indexing="ij")]
        self.u, self.u_x, u_t, u_xx = (self.rows(*inside, *axes) for axes in ((), (0,), (1,), (0, 0)))
        self.linear, self.start = u_t - DIFFUSIVITY[problem] * u_xx, self.rows(self.x, 0 * self.x)
        self.end, self.repeats = self.rows(self.x, 0 * self.x + length), len(t)

        def at(x: float, *axes: int) -> torch.Tensor:
            return self.rows(np.full(len(t), x), t, *axes)

        pairs = [(edge - 1e-13, edge + 1e-13) for edge in self.edges[1:-1]] + [(1, -1)] * (problem == "allen-cahn")
        joints = [at(a, *axes) - at(b, *axes) for a, b in pairs for axes in ((), (0,))]
        self.joints = torch.cat(joints + [at(-1), at(1)] * (problem == "burgers"))

    def rows(self, x: np.ndarray, t: np.ndarray, *axes: int) -> torch.Tensor:
        points, blocks = torch.tensor(np.c_[x, t]), []
        owners = torch.tensor(np.searchsorted(self.edges[1:-1], x))
        for index, piece in enumerate(self.pieces):
            blocks.append(points.new_zeros(len(x), piece.n_hidden))
            if (own := owners == index).any():
                piece.empty_cache()
                blocks[-1][own] = (piece.forward, piece.first_derivative, piece.second_derivative)[len(axes)](
                    points[own], *axes
                )
        return torch.cat(blocks, 1)

    def solve(self, initial: torch.Tensor, tolerance: float) -> torch.Tensor:
        u, u_x = initial.repeat_interleave(self.repeats), 0 * self.u[:, 0]
        for _ in range(8):
            if self.problem == "burgers":
                matrix, right = self.linear + u[:, None] * self.u_x + u_x[:, None] * self.u, u * u_x
            else:
                matrix, right = self.linear + (15 * u**2 - 5)[:, None] * self.u, 10 * u**3
            matrix, right = (
                torch.cat([matrix, self.start, self.joints]),
                torch.cat([right, initial, 0 * self.joints[:, 0]]),
            )
            sizes = matrix.abs().amax(1)
            weights = torch.linalg.lstsq(matrix / sizes[:, None], (right / sizes)[:, None], driver="gels").solution[
                :, 0
            ]
            before, u, u_x = u, self.u @ weights, self.u_x @ weights
            if (u - before).square().mean().sqrt() < tolerance:
                break
        return weights


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--features", type=int)
    parser.add_argument("--slabs", type=int)
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_default_dtype(torch.float64)
    features, slabs = options.features or BEST[options.problem][0], options.slabs or BEST[options.problem][1]
    watch = Stopwatch(options.expected)
    slab, found = Slab(options.problem, 1 / slabs, features, options.seed), []
    values = torch.tensor(
        -np.sin(np.pi * slab.x) if options.problem == "burgers" else slab.x**2 * np.cos(np.pi * slab.x)
    )
    for _ in range(slabs):
        found.append(slab.solve(values, 3e-3))
        values = slab.end @ found[-1]

    def predict(x: np.ndarray, t: np.ndarray) -> np.ndarray:
        index = np.minimum(t * slabs, slabs - 1).astype(int)
        return (slab.rows(x, t - index / slabs) * torch.stack(found)[index]).sum(1).numpy()

    watch.score(predict)
    watch.report("pyrfm", options, {"features": features, "slabs": slabs}, "finished")


if __name__ == "__main__":
    main()
