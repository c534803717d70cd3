"""Array types, and the conversion of what users pass into them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpverify.errors import InputError

Array = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def finite_array(values: ArrayLike, name: str) -> Array:
    """A read-only float64 copy of `values`. Anything but finite real numbers is refused."""
    try:
        given = np.asarray(values)
        if np.iscomplexobj(given):
            raise TypeError("it is complex")
        array = np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0].tolist()
        fault = "NaN" if np.isnan(np.atleast_1d(array)[tuple(index)]) else "infinite"
        raise InputError(f"{name}{index if array.ndim else ''} is {fault}; it must be finite")
    array.flags.writeable = False
    return array


def finite_number(value: Any, name: str) -> float:
    """`value` as one finite float."""
    array = finite_array(value, name)
    if array.size != 1:
        raise InputError(f"{name} must be one number, not an array of shape {array.shape}")
    return float(array.item())


def whole_number(value: Any, name: str, most: int, least: int = 1) -> int:
    """`value` as an integer from `least` to `most`."""
    number = finite_number(value, name)
    if not (number.is_integer() and least <= number <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value}")
    return int(number)


def finite_vector(values: ArrayLike, name: str, length: int | None = None) -> Array:
    """A number or a flat list as a vector, of the given length if there is one."""
    vector = np.atleast_1d(finite_array(values, name))
    if vector.ndim != 1 or not len(vector) or length not in (None, len(vector)):
        wanted = f"a flat list of {length or 'one or more'} numbers"
        raise InputError(f"{name} must be {wanted}, but its shape is {vector.shape}")
    return vector


def one_each(values: ArrayLike, name: str, count: int, owner: str) -> Array:
    """`count` numbers, from one number for all or one for each `owner`."""
    vector = finite_vector(values, name)
    if len(vector) not in (1, count):
        raise InputError(
            f"{name} has {len(vector)} entries; give one, or one for each {owner} ({count})"
        )
    return np.broadcast_to(vector, count)


def table(values: ArrayLike, name: str) -> Array:
    """Samples as (rows, columns). A flat list is one column."""
    array = finite_array(values, name)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} must have shape (rows, columns) and data, not {array.shape}")
    return array.reshape(len(array), -1)


def points_in(values: ArrayLike, dimension: int) -> Array:
    """Points as (count, dimension). A flat list is one point, or many in one dimension."""
    array = finite_array(values, "points")
    if array.ndim < 2 and dimension in (1, array.size):
        return array.reshape(-1, dimension)
    if array.ndim != 2 or array.shape[1] != dimension:
        raise InputError(f"points must have shape (count, {dimension}), not {array.shape}")
    return array
