"""Times the three gradients of gpu-bundle in float32: `python peers.py torch` or `python peers.py jax`."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

WARM_UP, REPEATS, WIDTH, ROWS = 5, 31, 4096, 10_000_000

# A name, a loss, the arrays that it is differentiated in, and its data.
Workload = tuple[str, Callable[..., Any], list[Any], list[Any]]


def workloads(xp: Any, bernoulli_logit: Callable[[Any, Any], Any]) -> Iterator[Workload]:
    rng = np.random.default_rng(1)

    def uniform(*shape: int) -> Any:
        return 2 * rng.random(shape, dtype=np.float32) - 1

    def fused(a: Any, b: Any) -> Any:
        return (xp.log(xp.exp(a * b) + 1) * a).sum()

    def regression(beta: Any, x: Any, y: Any) -> Any:
        return bernoulli_logit(x @ beta, y)

    def network(w1: Any, b1: Any, w2: Any, b2: Any, x: Any, y: Any) -> Any:
        return ((xp.tanh(x @ w1 + b1) @ w2 + b2 - y) ** 2).sum()

    yield "fused", fused, [uniform(2**26), uniform(2**26)], []
    outcomes = (uniform(ROWS) > 0).astype(np.float32)
    yield "logistic regression", regression, [uniform(32)], [uniform(ROWS, 32), outcomes]
    w1, w2, x, y = (uniform(WIDTH, WIDTH) for _ in range(4))
    yield "network", network, [w1 / 64, uniform(WIDTH), w2 / 64, uniform(WIDTH)], [x, y]


def report(name: str, step: Callable[..., object], *arguments: Any) -> None:
    times = []
    for _ in range(WARM_UP + REPEATS):
        start = time.perf_counter()
        step(*arguments)
        times.append(time.perf_counter() - start)
    print(f"{name:22}{1e3 * statistics.median(times[WARM_UP:]):8.3f} ms")


def time_torch() -> None:
    import torch

    def bernoulli_logit(eta: Any, y: Any) -> Any:
        return -torch.nn.functional.binary_cross_entropy_with_logits(eta, y, reduction="sum")

    def step(loss: Callable[..., Any], parameters: list[Any], data: list[Any]) -> None:
        value = loss(*parameters, *data)
        torch.autograd.grad(value, parameters)
        value.item()
        torch.cuda.synchronize()

    print(f"eager PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")
    for name, loss, parameters, data in workloads(torch, bernoulli_logit):
        tracked = [torch.from_numpy(p).cuda().requires_grad_() for p in parameters]
        report(name, step, loss, tracked, [torch.from_numpy(d).cuda() for d in data])


def time_jax() -> None:
    import jax

    def bernoulli_logit(eta: Any, y: Any) -> Any:
        return (y * eta - jax.nn.softplus(eta)).sum()

    def step(compiled: Callable[..., Any], arrays: list[Any]) -> None:
        float(jax.block_until_ready(compiled(*arrays))[0])

    # The default rounds factors to 10 bits, which neither of the others does.
    jax.config.update("jax_default_matmul_precision", "highest")
    print(f"jitted JAX {jax.__version__} on {jax.devices('gpu')[0].device_kind}")
    for name, loss, parameters, data in workloads(jax.numpy, bernoulli_logit):
        compiled = jax.jit(jax.value_and_grad(loss, range(len(parameters))))
        report(name, step, compiled, jax.device_put(parameters + data))


if __name__ == "__main__":
    peer = {"torch": time_torch, "jax": time_jax}.get(" ".join(sys.argv[1:]))
    if peer is None:
        sys.exit(__doc__)
    peer()
