"""Evaluates and times one JAX model; `peers.py` starts this.

    python jax_driver.py MODEL.py DATA.json SECONDS < points

Standard input holds one unconstrained point per line. The output is one JSON object:
value and gradient at every point, and the timings at the first.
"""

import json
import runpy
import sys
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax_common import Array, Density

jax.config.update("jax_enable_x64", True)
# Run on the calling thread: with one CPU, a hand-off to another thread only costs time.
jax.config.update("jax_cpu_enable_async_dispatch", False)


def load(model_path: str, data_path: str) -> Density:
    """The model's log density, as a function of the unconstrained vector."""
    with open(data_path) as file:
        data = {k: np.array(v) if isinstance(v, list) else v for k, v in json.load(file).items()}
    density: Density = runpy.run_path(model_path)["make"](data)
    return density


def best_ns(batch: Callable[[], object], calls: int, seconds: float) -> float:
    """Nanoseconds per gradient in the fastest run of `batch`, which makes `calls` of them."""
    batch()
    times: list[float] = []
    while sum(times) < seconds or len(times) < 5:
        start = time.perf_counter()
        batch()
        times.append(time.perf_counter() - start)
    return round(1e9 * min(times) / calls, 1)


def time_per_call(value_and_grad: Density, theta: Array, seconds: float) -> float:
    def batch(calls: int) -> None:
        for _ in range(calls):
            value_and_grad(theta)[1].block_until_ready()

    calls = max(1, int(2e6 / best_ns(lambda: batch(1), 1, 0)))
    return best_ns(lambda: batch(calls), calls, seconds)


def time_in_scan(value_and_grad: Density, theta: Array, calls: int, seconds: float) -> float:
    # Each step moves along the last gradient, so none can be hoisted or dropped. The
    # step size is zero, but arrives at run time where the compiler cannot see it.
    @jax.jit  # type: ignore[untyped-decorator]
    def loop(theta: Array, step_size: Array) -> Array:
        def step(carry: Array, _: None) -> tuple[Array, None]:
            x, total = carry
            logp, grad = value_and_grad(x)
            return (x + step_size * grad, total + logp), None

        return jax.lax.scan(step, (theta, jnp.zeros(())), length=calls)[0]

    zero = jnp.zeros(())
    np.testing.assert_allclose(loop(theta, zero)[1] / calls, value_and_grad(theta)[0], rtol=1e-9)
    return best_ns(lambda: jax.block_until_ready(loop(theta, zero)), calls, seconds)


def main(model_path: str, data_path: str, seconds: str) -> None:
    value_and_grad = jax.jit(jax.value_and_grad(load(model_path, data_path)))
    thetas = [jnp.array([float(word) for word in line.split()]) for line in sys.stdin]
    points = [{"logp": float(v), "grad": g.tolist()} for v, g in map(value_and_grad, thetas)]
    half = float(seconds) / 2
    per_call = time_per_call(value_and_grad, thetas[0], half)
    in_scan = time_in_scan(value_and_grad, thetas[0], max(4, int(1e7 / per_call)), half)
    ns = {"ns_in_scan": in_scan, "ns_per_call": per_call}
    print(json.dumps({"version": jax.__version__, "points": points, "ns": ns}))


if __name__ == "__main__":
    main(*sys.argv[1:])
