"""jinns with its natural gradient (float64), tuned for the shortest time to the target error."""

import os
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import jinns
import numpy as np
import optax
from jax.experimental import io_callback
from jinns.validation import AbstractValidationModule

from benchmarks.peers.stopwatch import Stopwatch, command_line

SCORE_EVERY = 2
SETTINGS: dict[str, dict[str, Any]] = {
    # The conditions are built into the network, and the points are redrawn by residual.
    "burgers": {"points": 2500, "ridge": 1e-2, "ridge_decay": 0.93, "least_ridge": 1e-8, "redraw_every": 5},
    # The input is periodic, and each step draws its points from a larger pool.
    "allen-cahn": {
        "points": 3000,
        "ridge": 1e-3,
        "ridge_decay": 0.93,
        "least_ridge": 1e-9,
        "pool": 60_000,
        "initial_points": 512,
        "initial_weight": 10.0,
    },
}
UNIT_BOX = {"dim": 1, "min_pts": (-1.0,), "max_pts": (1.0,), "tmin": 0.0, "tmax": 1.0, "method": "uniform"}


def derivatives(u: Callable, tx: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array, jax.Array]:
    """u, u_t, u_x and u_xx in forward mode, which is cheaper than jinns' general operators."""
    along_t, along_x = jnp.eye(2)
    (value, u_x), (_, u_xx) = jax.jvp(lambda point: jax.jvp(u, (point,), (along_x,)), (tx,), (along_x,))
    return value, jax.jvp(u, (tx,), (along_t,))[1], u_x, u_xx


class Burgers(jinns.loss.PDENonStatio):
    def equation(self, tx: jax.Array, net: Any, params: Any) -> jax.Array:
        u, u_t, u_x, u_xx = derivatives(lambda point: net(point, params), tx)
        return u_t + u * u_x - 0.01 / jnp.pi * u_xx


class AllenCahn(jinns.loss.PDENonStatio):
    def equation(self, tx: jax.Array, net: Any, params: Any) -> jax.Array:
        u, u_t, _, u_xx = derivatives(lambda point: net(point, params), tx)
        return u_t - 1e-4 * u_xx + 5 * u**3 - 5 * u


def network(key: jax.Array, sizes: list[int], **transforms: Callable) -> tuple[Any, Any]:
    layers = [part for shape in pairwise(sizes) for part in ((eqx.nn.Linear, *shape), (jnp.tanh,))]
    net, weights = jinns.nn.PINN_MLP.create(key=key, eqx_list=tuple(layers[:-1]), eq_type="PDENonStatio", **transforms)
    return net, jinns.parameters.Params(nn_params=weights, eq_params={})


def burgers(net_key: jax.Array, data_key: jax.Array, hidden: list[int], settings: dict) -> tuple[Any, Any, Any]:
    def meet_conditions(tx: jax.Array, output: jax.Array, _: Any) -> jax.Array:
        return tx[0] * (1 - tx[1] ** 2) * output - jnp.sin(jnp.pi * tx[1])

    net, params = network(net_key, [2, *hidden, 1], output_transform=meet_conditions)
    every = settings["redraw_every"]
    redraw = jinns.data.RARParameters(
        start_iter=every, update_every=every, novelty_proportion=0.2, method="D", k=0.5, c=0.0
    )
    # jinns wants initial points even where no loss term uses them.
    data = jinns.data.CubicMeshPDENonStatio(
        key=data_key, n=settings["points"], ni=256, rar_parameters=redraw, **UNIT_BOX
    )
    weights = jinns.loss.LossWeightsPDENonStatio(dyn_loss=1.0)
    loss = jinns.loss.LossPDENonStatio(u=net, params=params, dynamic_loss=Burgers(Tmax=1.0), loss_weights=weights)
    return params, data, loss


def allen_cahn(net_key: jax.Array, data_key: jax.Array, hidden: list[int], settings: dict) -> tuple[Any, Any, Any]:
    def periodic(tx: jax.Array, _: Any) -> jax.Array:
        return jnp.stack([tx[0], jnp.cos(jnp.pi * tx[1]), jnp.sin(jnp.pi * tx[1])])

    net, params = network(net_key, [3, *hidden, 1], input_transform=periodic)
    data = jinns.data.CubicMeshPDENonStatio(
        key=data_key,
        n=settings["pool"],
        domain_batch_size=settings["points"],
        ni=settings["initial_points"],
        **UNIT_BOX,
    )
    loss = jinns.loss.LossPDENonStatio(
        u=net,
        params=params,
        dynamic_loss=AllenCahn(Tmax=1.0),
        initial_condition_fun=lambda x: x**2 * jnp.cos(jnp.pi * x),
        loss_weights=jinns.loss.LossWeightsPDENonStatio(dyn_loss=1.0, initial_condition=settings["initial_weight"]),
    )
    return params, data, loss


def natural_gradient(settings: dict) -> optax.GradientTransformationExtraArgs:
    """jinns' optimiser with a ridge that shrinks at each step: a fixed one is slower at either end."""
    search = optax.scale_by_backtracking_linesearch(max_backtracking_steps=15)
    fixed = jinns.optimizers.vanilla_ngd(gram_reg=settings["ridge"], linesearch=search)

    def update(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        step, state = fixed.update(*args, **kwargs)
        ridge = jnp.maximum(settings["ridge_decay"] * state.ridge_reg, settings["least_ridge"])
        return step, eqx.tree_at(lambda old: old.ridge_reg, state, ridge)

    return optax.GradientTransformationExtraArgs(fixed.init, update)


class Watcher(AbstractValidationModule):
    """Hands the parameters out of jinns' compiled loop, at almost no cost in compilation."""

    call_every: int = eqx.field(kw_only=True, static=True)
    on_params: Callable = eqx.field(kw_only=True, static=True)

    def __call__(self, params: Any) -> tuple[Any, bool, jax.Array, bool]:
        return self, False, io_callback(self.on_params, jax.ShapeDtypeStruct((), jnp.float64), params), False


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--cap", type=float, default=120.0, help="seconds")
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)

    watch = Stopwatch(options.expected)
    settings = SETTINGS[options.problem]
    net_key, data_key, solve_key = jax.random.split(jax.random.PRNGKey(options.seed), 3)
    build = {"burgers": burgers, "allen-cahn": allen_cahn}[options.problem]
    params, data, loss = build(net_key, data_key, [options.width] * options.depth, settings)
    evaluate = jax.jit(jax.vmap(loss.u, (0, None)))

    def score(current: Any) -> np.float64:
        watch.score(lambda x, t: np.asarray(evaluate(np.column_stack([t, x]), current)))
        if outcome := watch.outcome(options.cap):
            watch.report("jinns", options, settings, outcome)
            os._exit(0)  # no exception can leave a compiled loop cleanly
        return np.float64(0)

    jinns.solve(
        n_iter=10_000,
        init_params=params,
        data=data,
        loss=loss,
        optimizer=natural_gradient(settings),
        validation=Watcher(call_every=SCORE_EVERY, on_params=score),
        key=solve_key,
        verbose=False,
    )
    watch.report("jinns", options, settings, "stopped by itself")


if __name__ == "__main__":
    main()
