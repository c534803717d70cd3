"""Small systems and even trees, for claims about loops that need no search."""

import gpverify as gv
from gpverify.arithmetic import FloatBall
from gpverify.claims.checker import Proof, check
from gpverify.claims.workers import Workers

ALONE = Workers(1, None)


def even_tree(axes):
    """Each level is cut across the next of these axes, which are digits."""
    return "".join(axis * 2**level for level, axis in enumerate(axes + "."))


def formulas(*known, targets="derivative", inputs=("u",), reach=2):
    """A system without a model, whose states are x and then y."""
    states, domain = ["x", "y"][: len(known)], [(-reach, reach)] * len(known)
    return gv.System(targets=targets, domain=domain, states=states, inputs=inputs, known=known)


def outcome(claim, case):
    """The name of the condition that fails, or "proved"."""
    found = check(claim, case, FloatBall, ALONE)
    return "proved" if isinstance(found, Proof) else found.condition
