"""The base of every value that is stored in a file."""

import msgspec


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """An immutable value. A file that gives it a field it does not have is refused."""
