"""Upper bounds on a function over the part of a box that lies between two levels of V."""

import numpy as np

from gpverify.arithmetic import TaylorModel
from gpverify.arrays import Array
from gpverify.claims.peaks import squares_for


def between_levels(
    function: TaylorModel, value: TaylorModel, lowest: Array | float, highest: float
) -> TaylorModel:
    """A model of a function that is >= `function` wherever lowest <= V <= highest.

    It is f + nu (level - V), with the highest level for nu >= 0 and the lowest for nu < 0. Any
    nu is sound. The one used is zero or cancels one of the slopes, whichever looks best.
    """
    if function.degree < value.degree:
        function = function + value.zero(value.degree)
    terms, of_value = function.coefficients.estimate(), value.coefficients.estimate()
    slopes = slice(1, function.variables + 1)
    cancelling = np.nan_to_num(terms[..., slopes, :] / of_value[slopes], posinf=0, neginf=0)
    options = np.concatenate([np.zeros_like(terms[..., :1, :]), cancelling], -2)
    costs = options * (np.where(options < 0, lowest, highest) - of_value[0])
    costs += abs(options) * (value.constant.upper() - of_value[0])
    for index, exponent in enumerate(value.basis.exponents[1:], 1):
        left = terms[..., index, None, :] - options * of_value[index]
        costs += abs(left) if (exponent % 2).any() else np.maximum(left, 0)
    multiplier = np.take_along_axis(options, costs.argmin(-2)[..., None, :], -2)[..., 0, :]
    return _with_multiplier(function, value, lowest, highest, multiplier)


def sharp_upper(function: TaylorModel, value: TaylorModel, lowest: float, highest: float) -> Array:
    """An upper bound on a quadratic model between the levels, which heeds its mixed terms.

    Adding squares to f + nu (level - V) only raises it, whatever they are. The ones used vanish
    near its peak and cancel the mixed terms, so that the bound for parabolas loses nothing.
    """
    multiplier, roots = squares_for(function, value, lowest, highest)
    steps = TaylorModel(value.coefficients.exact(roots), value.variables, 1, value.order)
    shifted = _with_multiplier(function, value, lowest, highest, multiplier)
    return (shifted + steps.dot(steps)).upper()


def _with_multiplier(
    function: TaylorModel,
    value: TaylorModel,
    lowest: Array | float,
    highest: float,
    multiplier: Array,
) -> TaylorModel:
    """f + nu (level - V), with the level at which that is at least f between the two."""
    return function + (-value + np.where(multiplier < 0, lowest, highest)) * multiplier
