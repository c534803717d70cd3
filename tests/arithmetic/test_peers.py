"""Float balls against Arb itself and against pyinterval, from the least floats to the largest."""

import operator

import numpy as np
import pytest
from flint import arb, ctx

from gpverify.arithmetic import FloatBall

BINARY = {name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv")}
UNARY = ["sqrt", "exp", "log", "log1p", "sin", "cos", "arctan", "tanh"]


def cases(name):
    """Operands as columns, our ball for each, and which of them are finite."""
    random = np.random.default_rng(0)
    decades = random.choice([1, 3, 20, 160, 323], (2, 1500))
    sizes = 10.0 ** np.minimum(random.uniform(-1, 1, decades.shape) * decades, 308)
    operands = sizes * (
        1 if name in ("sqrt", "log", "log1p") else random.choice([-1, 1], (2, 1500))
    )
    with FloatBall.active():
        first, second = map(FloatBall.exact, operands)
        ball = BINARY[name](first, second) if name in BINARY else getattr(first, name)()
        low, high = ball.lower(), ball.upper()
    is_known = np.isfinite(low) & np.isfinite(high)
    is_plain = (abs(np.log10(sizes)) < 2).all(0)
    assert is_known[is_plain].all()
    assert (high - low <= 1e-14 * np.maximum(abs(high), 1))[is_plain].all()
    return zip(*operands[:, is_known].tolist(), low[is_known], high[is_known], strict=True)


@pytest.mark.parametrize("name", [*BINARY, *UNARY])
def test_against_arb(name):
    with ctx.workprec(2200):
        for first, second, low, high in cases(name):
            unary = getattr(arb, name.replace("arc", "a"), None)
            truth = BINARY[name](arb(first), arb(second)) if name in BINARY else unary(arb(first))
            assert arb(low) <= truth <= arb(high)


@pytest.mark.parametrize("name", [*BINARY, *UNARY])
def test_against_pyinterval(name):
    """Its results are the tightest floats, but for the two functions that it composes."""
    peer = pytest.importorskip("interval")
    for first, second, low, high in cases(name):
        if name in BINARY:
            found = BINARY[name](peer.interval(first), peer.interval(second))
        else:
            found = getattr(peer.imath, name.replace("arc", "a"))(peer.interval(first))
        ((below, above),) = found
        assert max(low, below) <= min(high, above)
        assert name in ("sqrt", "tanh") or low <= below <= above <= high
