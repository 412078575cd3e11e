"""Prints scaled_table.jsonl: functions of badly scaled matrices and their gradients, from mpmath.

A row has the matrix `a`, the `units` of its elements, and the outputs `y` in logical order. `gradient` is that of
Σ cos(k + 1) yₖ/|yₖ| with the divisors held fixed, by central differences. The argument is the order, 5 by default.
"""

import json
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

import mpmath as mp

Matrix = Any
Numbers = list[Any]


def flat(*matrices: Matrix) -> Numbers:
    return [a[i, j] for a in matrices for i in range(a.rows) for j in range(a.cols)]


def signs(vectors: Matrix) -> Matrix:
    """Makes the largest entry of each column positive."""
    return mp.diag([mp.sign(max(vectors.column(k), key=abs)) for k in range(vectors.cols)])


def qr(a: Matrix) -> Numbers:
    size = min(a.rows, a.cols)
    r = mp.cholesky(a[:, :size].T * a[:, :size], tol=0).T
    q = a[:, :size] * r**-1
    return flat(q, q.T * a)


def eigh(a: Matrix) -> Numbers:
    values, v = mp.eigsy((a + a.T) / 2)
    return flat(values, v * signs(v))


def svd(a: Matrix) -> Numbers:
    u, s, vt = mp.svd_r(a)
    return flat(u * signs(u), s, vt.T * signs(u))


def logm(a: Matrix) -> Numbers:
    values, v = mp.eigsy((a + a.T) / 2)
    return flat(v * mp.diag([mp.log(x) for x in values]) * v.T)


FUNCTIONS: dict[str, Callable[[Matrix], Numbers]] = {
    "inv": lambda a: flat(a**-1),
    "solve": lambda a: flat(a**-1 * mp.matrix([i + 1 for i in range(a.rows)])),
    "det": lambda a: [mp.det(a)],
    "logabsdet": lambda a: [mp.log(abs(mp.det(a)))],
    "cholesky": lambda a: flat(mp.cholesky((a + a.T) / 2, tol=0)),
    "expm": lambda a: flat(mp.expm(a)),
    "qr": qr,
    "eigh": eigh,
    "svd": svd,
    "logm": logm,
}


def row(name: str, core: list[list[float]], rows: list[float], columns: list[float]) -> str:
    units = [[r * c for c in columns] for r in rows]
    numbers = [[x * unit for x, unit in zip(*pair, strict=True)] for pair in zip(core, units, strict=True)]
    a, f = mp.matrix(numbers), FUNCTIONS[name]
    y = f(a)
    # What changes with the precision is a zero.
    y = [
        x if abs(x - rough) < abs(x) * 1e-20 else mp.mpf(0)
        for x, rough in zip(y, mp.workdps(mp.mp.dps - 30)(f)(a), strict=True)
    ]
    weights = [mp.cos(k + 1) / abs(x) if float(x) else 0 for k, x in enumerate(y)]

    def slope(i: int, j: int) -> float:
        step = mp.zeros(a.rows, a.cols)
        step[i, j] = mp.mpf(units[i][j]) * mp.mpf(10) ** -50
        return float((mp.fdot(weights, f(a + step)) - mp.fdot(weights, f(a - step))) / (2 * step[i, j]))

    gradient = [slope(i, j) for i in range(a.rows) for j in range(a.cols)]
    fields = {"a": sum(numbers, []), "units": sum(units, []), "y": [float(x) for x in y], "gradient": gradient}
    return json.dumps({"function": name, "rows": a.rows, **fields}, separators=(",", ":"))


def table(n: int, rng: random.Random) -> Iterator[str]:
    def core(rows: int, columns: int) -> list[list[float]]:
        return [[rng.choice([-1, 1]) * rng.randint(20, 100) / 100 for _ in range(columns)] for _ in range(rows)]

    def graded(count: int) -> list[float]:
        return rng.sample([10.0 ** round(24 * k / (count - 1) - 12) for k in range(count)], count)

    def scalings(rows: int, columns: int) -> list[tuple[list[float], list[float]]]:
        plain, extreme = ([1.0] * rows, [1.0] * columns), [([size] * rows, [1.0] * columns) for size in (1e200, 1e-200)]
        return [(graded(rows), plain[1]), (plain[0], graded(columns)), (graded(rows), graded(columns)), *extreme]

    for name in ("inv", "solve", "logabsdet", "det"):
        for scaling in scalings(n, n)[: 3 if name == "det" else None]:
            yield row(name, core(n, n), *scaling)
        # A constraint's zero, in the row and the column with the largest units.
        saddle, units = core(n, n), [1e12] + [1e-12] * (n - 1)
        saddle[0][0] = 0.0
        yield row(name, saddle, units, units)
    for name in ("qr", "svd"):
        for shape in ((n, n), (n + 2, n), (n - 1, n)):
            for scaling in scalings(*shape):
                yield row(name, core(*shape), *scaling)
    for name in ("cholesky", "eigh", "logm"):
        for units in (graded(n), graded(n), [1e100] * n, [1e-100] * n):
            b = core(n, n)
            yield row(
                name, [[b[min(i, j)][max(i, j)] + n * (i == j) for j in range(n)] for i in range(n)], units, units
            )
    for keeps in (lambda i, j: True, lambda i, j: i <= j, lambda i, j: i - j in (0, 1), lambda i, j: j == (i + 1) % n):
        b, units = core(n, n), graded(n)
        yield row(
            "expm", [[3 * b[i][j] * keeps(i, j) for j in range(n)] for i in range(n)], units, [1 / x for x in units]
        )
    # Compartments in a chain, with rates far apart.
    chain = [[(i == j + 1) * 0.5 - (i == j) for j in range(n)] for i in range(n)]
    yield row("expm", chain, [1.0] * n, [1e12] + [0.3 + 0.5 * k for k in range(n - 1)])


if __name__ == "__main__":
    mp.mp.dps = 600
    for line in table(int(sys.argv[1]) if len(sys.argv) > 1 else 5, random.Random(1)):
        print(line)
