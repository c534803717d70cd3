"""Multipliers nu that make f + nu (level - V) small on a box, between two levels of V."""

import numpy as np

from gpverify.arithmetic import TaylorModel
from gpverify.arithmetic.monomials import product_table
from gpverify.arrays import Array

_HALVINGS = 10


def cancelling_multiplier(
    function: TaylorModel, value: TaylorModel, lowest: Array | float, highest: float
) -> Array:
    """Zero, or one that cancels one of the slopes, whichever looks best."""
    terms, of_value = function.coefficients.estimate(), value.coefficients.estimate()
    slopes = slice(1, function.variables + 1)
    cancelling = np.nan_to_num(terms[..., slopes, :] / of_value[slopes], posinf=0, neginf=0)
    options = np.concatenate([np.zeros_like(terms[..., :1, :]), cancelling], -2)
    costs = options * (np.where(options < 0, lowest, highest) - of_value[0])
    costs += abs(options) * (value.constant.upper() - of_value[0])
    for index, exponent in enumerate(value.basis.exponents[1:], 1):
        left = terms[..., index, None, :] - options * of_value[index]
        costs += abs(left) if (exponent % 2).any() else np.maximum(left, 0)
    return np.take_along_axis(options, costs.argmin(-2)[..., None, :], -2)[..., 0, :]


def squares_for(
    function: TaylorModel, value: TaylorModel, lowest: float, highest: float
) -> tuple[Array, Array]:
    """A multiplier nu for each box, and affine functions as (functions, 1 + variables, boxes).

    nu comes from bisection, with coordinate ascent on f - nu V for the peak t. The squares sum to
    (x - t)' (D - Q) (x - t), for that function's quadratic part Q and a diagonal D.
    """
    own, of_value, count = _form(function), _form(value), value.variables
    spans = [abs(each[1:]).sum((0, 1)) for each in (own, of_value)]
    step = 8 * spans[0] / spans[1]
    multiplier, peak = np.zeros_like(step), np.zeros(own.shape[1:])
    peak[0] = 1
    for halving in range(_HALVINGS + 1):
        form = own - multiplier * of_value
        _ascend(form, peak, sweeps=1 if 0 < halving < _HALVINGS else 2)
        if halving < _HALVINGS:
            reached = np.einsum("ib,ib->b", np.einsum("ijb,jb->ib", of_value, peak), peak)
            too_high = reached > np.where(multiplier > 0, highest, lowest)
            too_low = reached < np.where(multiplier < 0, lowest, highest)
            multiplier += step * (too_high * 1.0 - too_low)
            step /= 2
    slopes = np.einsum("ijb,jb->ib", form[1:], peak)
    matrices = np.nan_to_num(-form[1:, 1:].T + np.eye(count) * abs(slopes).T[:, None])
    factors = _rough_cholesky(matrices.T)
    offsets = -np.einsum("ijb,jb->ib", factors, peak[1:])
    return multiplier, np.concatenate([offsets[:, None], factors], 1)


def _form(model: TaylorModel) -> Array:
    """The symmetric M with (1, t)' M (1, t) as the polynomial, as (rows, columns, boxes)."""
    collect = product_table(model.variables, 1, 1, 2).collect
    entries = model.coefficients.estimate()[collect.argmax(0)] / (collect.sum(1) @ collect)[:, None]
    return np.asarray(entries.reshape(model.variables + 1, model.variables + 1, -1))


def _ascend(form: Array, peak: Array, sweeps: int) -> None:
    curvatures = np.maximum(-np.einsum("iib->ib", form), 1e-300)
    for axis in [*range(1, len(peak))] * sweeps:
        moved = np.einsum("jb,jb->b", form[axis], peak) / curvatures[axis] + peak[axis]
        np.clip(moved, -1, 1, out=peak[axis])


def _rough_cholesky(matrices: Array) -> Array:
    """Rows whose outer products sum to each matrix, but for a diagonal that is raised as needed."""
    left, rows = matrices.copy(), np.zeros_like(matrices)
    for axis in range(len(left)):
        row = left[axis, axis:]
        row[0] = np.maximum(row[0], abs(row[1:]).sum(0) / 2 + 1e-300)
        rows[axis, axis:] = row = row / np.sqrt(row[0])
        left[axis:, axis:] -= row[:, None] * row
    return rows
