"""A ball's midpoint proves nothing, so the trusted code may read one only where it is listed."""

import dis
import importlib
import pkgutil
from collections import Counter
from types import CodeType, FunctionType

from benchmarks.mutant_parts.edits import PACKAGE, TRUSTED

ALLOWED = {
    "a centre, whose distance from the ball is then bounded": {
        "Ball.enclosing": 2,
        "Models.function": 2,
        "TaylorModel.parted": 1,
        "_guess": 1,
        "contracts": 2,
        "row_for_rest": 2,
    },
    "weights or a preconditioner, of which any is sound": {
        "DataSums.excess": 1,
        "Decrease._at_corners": 1,
        "Disturbances._through_matrix": 1,
        "SiteSums.jet_covariance": 1,
        "SiteSums.variance_below": 1,
        "_rough_inverse": 1,
        "all_positive_definite": 1,
    },
    "what to try next": {
        "Decrease.undecided": 1,
        "FilterMargin._bounds": 1,
        "HeldDecrease._bounds": 2,
        "HeldLoop._likely_gap": 2,
        "Lands.undecided": 1,
        "NoiseBound.undecided": 1,
        "_blurred": 1,
        "_largest": 1,
        "least_slope": 1,
    },
    "plain floats for simulation": {
        "Floats.constant": 1,
        "GaussianFeatures.estimates": 2,
        "Tape.constant": 1,
    },
    "another method of that name": {
        "Tracker.__call__": 1,
        "Tracker._estimates": 1,
        "Tracker.observe": 1,
        "Tracker.urgency": 1,
    },
}


def reads(code):
    own = {each.positions for each in dis.get_instructions(code) if each.argval == "estimate"}
    return len(own) + sum(reads(each) for each in code.co_consts if isinstance(each, CodeType))


def functions_in(owner):
    for member in vars(owner).values():
        if isinstance(member, type) and member.__module__ == getattr(owner, "__name__", None):
            yield from functions_in(member)
        for wrapped in ("__func__", "fget", "func", "__wrapped__"):
            member = getattr(member, wrapped, member)
        if isinstance(member, FunctionType):
            yield member


def test_only_hints_read_midpoints():
    codes = {
        function.__code__
        for folder in TRUSTED
        for module in pkgutil.iter_modules([str(PACKAGE / folder)], f"gpverify.{folder}.")
        for function in functions_in(importlib.import_module(module.name))
        if function.__module__ == module.name
    }
    found = Counter()
    for code in codes:
        found[code.co_qualname] += reads(code)
    assert dict(+found) == {
        name: count for each in ALLOWED.values() for name, count in each.items()
    }
