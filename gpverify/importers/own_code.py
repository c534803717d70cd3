"""Refusing a torch model whose own code computes. No sample finds a term that acts only locally."""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from torch.overrides import TorchFunctionMode

from gpverify.errors import UnsupportedModelError

_LIBRARIES = {"botorch", "gpytorch", "gpverify", "linear_operator"}
_RELAYS = {"torch", *sys.stdlib_module_names}
# What these do is the same for all values, so the comparison at sample points shows it.
_REARRANGING = {
    *("__get__", "__len__", "dim", "ndimension", "numel", "size"),
    *("clone", "contiguous", "cpu", "cuda", "detach", "double", "float", "to", "type", "type_as"),
    *("__getitem__", "cat", "expand", "flatten", "repeat", "reshape", "stack", "view"),
    *("atleast_2d", "movedim", "permute", "squeeze", "t", "transpose", "unsqueeze"),
    *("_set_grad_enabled", "as_tensor", "requires_grad_"),
}


class OnlyLibraryArithmetic(TorchFunctionMode):
    """Within it, code from outside the libraries may only rearrange and convert tensors."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func.__name__ not in _REARRANGING and (caller := _own_caller(sys._getframe(1))):
            raise UnsupportedModelError(
                f"the model may compute another function than its parts describe: {caller}() "
                f"applies {func.__name__.strip('_')} to a tensor. It may only pass its inputs to "
                "the mean and the kernel; give other terms to gpverify.System as known or features"
            )
        return func(*args, **(kwargs or {}))


def _own_caller(frame: FrameType | None) -> str | None:
    """The user's function behind a call. A constraint's transform is read through its result."""
    caller = None
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        package = module.partition(".")[0]
        if package in _LIBRARIES:
            return None if module.startswith("gpytorch.constraints") else caller
        if caller is None and package not in _RELAYS:
            caller = frame.f_code.co_qualname
        frame = frame.f_back
    return caller
