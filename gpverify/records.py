"""The base of every value that is stored in a file."""

from typing import TYPE_CHECKING, Any

import msgspec

from gpverify.arrays import finite_vector
from gpverify.errors import InputError

if TYPE_CHECKING:
    Numbers = Any  # users pass a number or any flat array
    Positions = Any
else:
    Numbers, Positions = tuple[float, ...], tuple[int, ...]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """An immutable value. A file that gives it a field it does not have is refused."""

    def _store(self, name: str, value: object) -> None:
        """Replace a field with its normal form, in `__post_init__`."""
        msgspec.structs.force_setattr(self, name, value)

    def _store_sizes(self, *names: str) -> None:
        """Normalise `Numbers` fields that must not be negative."""
        for name in names:
            values = tuple(finite_vector(getattr(self, name), name).tolist())
            if min(values) < 0:
                raise InputError(f"{name} must not be negative, but it is {list(values)}")
            self._store(name, values)
