"""Calls the example `from_python`, whose built library is the argument, and checks it against a closed form."""

import ctypes
import math
import sys
from collections.abc import Sequence

NUMBERS = ctypes.POINTER(ctypes.c_double)

function = ctypes.CDLL(sys.argv[1]).weibull_loglikelihood
function.argtypes = [NUMBERS, NUMBERS, ctypes.c_size_t, NUMBERS]
function.restype = ctypes.c_double


def value_and_gradient(theta: Sequence[float], y: Sequence[float]) -> tuple[float, list[float]]:
    """This pair is what `scipy.optimize.minimize` takes with `jac=True`, once it is negated."""
    pair, lifetimes = ctypes.c_double * 2, ctypes.c_double * len(y)
    gradient = pair()
    value = function(pair(*theta), lifetimes(*y), len(y), gradient)
    return value, list(gradient)


# With the shape 1 and the scale 1 the distribution is the standard exponential.
value, gradient = value_and_gradient([0.0, 0.0], [1.0, 2.0])
print(value, gradient)
if not math.dist([value, *gradient], [-3.0, 2.0 - math.log(2.0), 1.0]) < 1e-12:
    sys.exit("that is not the closed form")
