"""The radial kernels of two inputs that the tests of series and of growth share."""

from gpverify import kernels

LENGTHS = [0.8, 1.7]
RADIAL = {
    "se": kernels.SquaredExponential(2, LENGTHS),
    "matern 3/2": kernels.Matern(2, LENGTHS, 1.5),
    "matern 5/2": kernels.Matern(2, LENGTHS, 2.5),
    "rational quadratic": kernels.RationalQuadratic(2, LENGTHS, 0.6),
}
