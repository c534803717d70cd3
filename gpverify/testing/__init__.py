"""Property tests for claims about a GP's error. Needs Hypothesis: install the extra `testing`."""

from gpverify.testing.bound_claims import check_bound
from gpverify.testing.experiments import Design, Noise, RKHSFunction
from gpverify.testing.strategies import designs, kernels, noises, rkhs_functions, systems

__all__ = [
    "Design",
    "Noise",
    "RKHSFunction",
    "check_bound",
    "designs",
    "kernels",
    "noises",
    "rkhs_functions",
    "systems",
]
