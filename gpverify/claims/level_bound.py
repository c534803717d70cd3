"""Upper bounds on a function over the part of a box that lies between two levels of V."""

import numpy as np

from gpverify.arithmetic import TaylorModel
from gpverify.arrays import Array
from gpverify.hints.multipliers import cancelling_multiplier, squares_for


def between_levels(
    function: TaylorModel, value: TaylorModel, lowest: Array | float, highest: float
) -> TaylorModel:
    """A model of a function that is >= `function` wherever lowest <= V <= highest.

    It is f + nu (level - V), with the highest level for nu >= 0 and the lowest for nu < 0. Any
    nu is sound.
    """
    if function.degree < value.degree:
        function = function + value.zero(value.degree)
    multiplier = cancelling_multiplier(function, value, lowest, highest)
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
