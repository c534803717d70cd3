"""What gpverify raises. Each error is a `ValueError` whose message names the cause."""


class InputError(ValueError):
    """An argument is malformed or past a stated limit."""


class UnsupportedModelError(InputError):
    """A trained model cannot be imported as exactly the function that it computes."""


class FileFormatError(InputError):
    """A file is not a readable model or certificate."""


class ContradictionError(InputError):
    """The data rule out what a bound assumes. `smallest_norm` is the least that they allow."""

    def __init__(self, message: str, smallest_norm: float | None = None) -> None:
        super().__init__(message)
        self.smallest_norm = smallest_norm


class NotProvedError(ValueError):
    """A certificate was asked for, but its claim is not proved."""


class RoundingModeError(ValueError):
    """The processor is not in the floating-point mode that the error bounds assume."""


class AssumptionWarning(UserWarning):
    """A running controller has seen that its certificate does not speak of this run."""


class TooManyRowsError(InputError):
    """The posterior of this many rows cannot be held with this kernel. Fewer rows would do."""
