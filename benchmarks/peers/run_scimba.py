"""ScimBa's JAX back end with its energy natural gradient (float64), tuned for the shortest time to the target error."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scimba_jax.domains.meshless_domains.domains_1d import Segment1D
from scimba_jax.nonlinear_approximation.approximation_spaces.approximation_spaces import ApproximationSpace
from scimba_jax.nonlinear_approximation.integration.monte_carlo import DomainSampler, TensorizedSampler
from scimba_jax.nonlinear_approximation.integration.monte_carlo_time import UniformTimeSampler
from scimba_jax.nonlinear_approximation.networks.mlp import MLP
from scimba_jax.nonlinear_approximation.numerical_solvers.projectors import Projector
from scimba_jax.physical_models.temporal_pde.allen_cahn import AllenCahnND
from scimba_jax.physical_models.temporal_pde.viscous_burgers import ViscousBurgers1D
from scimba_jax.utils.scimba_pytree import strip_weak_types

from benchmarks.peers.stopwatch import Stopwatch, command_line

SCORE_EVERY = 2
TIME = (0.0, 1.0)
SETTINGS: dict[str, dict[str, Any]] = {
    # The conditions are built into the network; the ridge shrinks at every step.
    "burgers": {"points": 6000, "ridge": 1e-2, "ridge_decay": 0.9, "least_ridge": 1e-7, "adaptive_ridge": False},
    # The input is periodic; the ridge follows the line search, since shrinking it blindly stalls at an error of 4e-2.
    "allen-cahn": {
        "points": 3000,
        "initial_points": 512,
        "ridge": 1e-3,
        "ridge_decay": 0.8,
        "least_ridge": 1e-10,
        "adaptive_ridge": True,
    },
}


def approximation(key: jax.Array, inputs: int, hidden: list[int], **transforms: Any) -> ApproximationSpace:
    net = MLP(in_size=inputs, out_size=1, hidden_sizes=hidden, key=key)
    return ApproximationSpace({"x": 1}, [(net, "scalar", None)], model_type="t_x", **transforms)


def burgers(key: jax.Array, segment: Segment1D, hidden: list[int]) -> tuple[Any, ApproximationSpace]:
    def meet_conditions(output: jax.Array, t: jax.Array, x: jax.Array) -> jax.Array:
        return t * (1 - x**2) * output - jnp.sin(jnp.pi * x)

    model = ViscousBurgers1D(segment, TIME, sigma=0.01 / np.pi, bc="strong", ic="strong")
    return model, approximation(key, 2, hidden, post_processing=meet_conditions)


def allen_cahn(key: jax.Array, segment: Segment1D, hidden: list[int]) -> tuple[Any, ApproximationSpace]:
    def periodic(t: jax.Array, x: jax.Array) -> tuple[jax.Array]:
        return (jnp.concatenate([t, jnp.cos(jnp.pi * x), jnp.sin(jnp.pi * x)], axis=-1),)

    def initial(x: jax.Array) -> jax.Array:
        return x**2 * jnp.cos(jnp.pi * x)

    model = AllenCahnND(segment, TIME, epsilon_sq=1e-4, alpha=5.0, bc="strong", f_ic_rhs=initial)
    return model, approximation(key, 3, hidden, pre_processing=periodic)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--cap", type=float, default=130.0, help="seconds")
    options = parser.parse_args()

    watch = Stopwatch(options.expected)
    settings = SETTINGS[options.problem]
    key, net_key = jax.random.split(jax.random.PRNGKey(options.seed))
    segment = Segment1D((-1.0, 1.0), is_main_domain=True)
    build = {"burgers": burgers, "allen-cahn": allen_cahn}[options.problem]
    model, space = build(net_key, segment, [options.width] * options.depth)
    initial_points = settings.get("initial_points", 0)
    sampler = TensorizedSampler(
        [UniformTimeSampler(TIME), DomainSampler(segment)], model_type="t_x", bc=False, ic=initial_points > 0
    )
    projector = Projector(
        model,
        space,
        sampler,
        optimizer="ENG",
        linesearch="armijo",
        gram_blocks=4,
        matrix_regularization=settings["ridge"],
        adaptive_matrix_regularization=settings["adaptive_ridge"],
        adaptive_matrix_regularization_decrease=settings["ridge_decay"],
        adaptive_matrix_regularization_min=settings["least_ridge"],
    )
    step = projector.build_one_step_optim(n_colloc=settings["points"], n_ic_colloc=initial_points)
    evaluate = jax.jit(projector.evaluator.evaluate_variables)

    # Weakly typed numbers would have the step compiled a second time.
    space, optimizer = strip_weak_types((space, projector.optimizer))
    ridge, outcome = settings["ridge"], None
    while not outcome:
        for _ in range(SCORE_EVERY):
            if not settings["adaptive_ridge"]:
                optimizer.matrix_regularization = jnp.asarray(np.float64(ridge))
                ridge = max(ridge * settings["ridge_decay"], settings["least_ridge"])
            _, space, key, optimizer = jax.block_until_ready(step(space, key, optimizer))
        watch.score(lambda x, t, space=space: np.asarray(evaluate(space, t[:, None], x[:, None])))
        outcome = watch.outcome(options.cap)
    watch.report("scimba", options, settings, outcome)


if __name__ == "__main__":
    main()
