"""Each model here has one fault, and the message must name it."""

import numpy as np
import pytest
from msgspec.structs import replace

from gpverify.errors import InputError
from gpverify.gp import GP, Origin, Posterior
from gpverify.gp.large import LargePosterior
from gpverify.gp.model import with_planned
from gpverify.gp.posterior import Approximation
from gpverify.gp.spans import FeatureSpan, SiteSpan
from gpverify.gp.stored import Packed, StoredApproximation, StoredGP
from gpverify.kernels import Linear, Matern, SquaredExponential

KERNEL = SquaredExponential(2, 0.8)
X, Y, SPREAD = np.array([-0.9, 0.1, 1.0]), np.array([0.5, -0.2, 0.7]), np.ones((1, 3))
SITES = SiteSpan((0, 1, 2))


def dense(noise=0.01, inputs=X, kernel=KERNEL, **options):
    return Posterior(inputs, Y, kernel, noise, **options)


def large(span=SITES, noise=0.01, inputs=X, kernel=KERNEL, **options):
    return LargePosterior(inputs, Y, kernel, noise, span=span, **options)


def features(*exponents, **options):
    return large(FeatureSpan((0.0,), exponents), **options)


def joined(*outputs):
    return GP.from_outputs(outputs, Origin())


def sparse():
    return joined(dense(approximation=Approximation(SPREAD)))


def edited(output, copies=1, **changes):
    stored = StoredGP.of(joined(output))
    return replace(stored, outputs=[replace(stored.outputs[0], **changes)] * copies).restored()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Origin("a\nProved:"), "one line"),
        (lambda: GP(X, Y, [KERNEL] * 2, 0.1), "2 kernels"),
        (lambda: GP(X, Y[:2], KERNEL, 0.1), "same number of rows"),
        (lambda: GP(X, np.c_[Y, Y], KERNEL, 0.1, 0, [[1, 2]]), "prior_slopes must have"),
        (lambda: GP(X, Y, KERNEL, [0.1, 0.1]), "noise_std has the shape"),
        (lambda: GP(X, Y, KERNEL, [0.1, -0.1, 0.1]), "must not be negative"),
        (lambda: joined(dense(), dense(inputs=np.c_[X, X])), "one number of inputs"),
        (lambda: joined(dense()).with_known([2, 3], [0]), "2 known points"),
        (lambda: sparse().with_known([2], [0]), "only an exact model"),
        (lambda: with_planned(sparse(), [2], 0.1), "only an exact model"),
        (lambda: with_planned(joined(features((0,))), [30], 0.1), "too far outside"),
        (lambda: dense(kernel="rbf"), "gpverify.kernels"),
        (lambda: dense(inputs=np.eye(3, 17)), "the limit is 16"),
        (lambda: dense([0.1, -1e-3, 0.1]), "must not be negative"),
        (lambda: dense(0, known_rows=-1), "known rows"),
        (lambda: dense(0, known_rows=4), "known rows"),
        (lambda: dense([0, 0.1, 0.1], known_rows=2), "known rows"),
        (lambda: dense(0, [0, 1, 0]), "rows 0 and 2"),
        (lambda: dense(0, [0, 1, 2], Linear(1)), "singular"),
        (lambda: dense(weights=dense().weights * (1 + 1e-9)), "do not belong"),
        (lambda: dense(approximation=Approximation(SPREAD.T)), "a column for each row"),
        (lambda: dense(approximation=Approximation(SPREAD, -1e-9)), "not negative"),
        (lambda: large(noise=[0, 1, 0], inputs=[0, 1, 0]), "rows 0 and 2"),
        (lambda: large(noise=0), "needs noise"),
        (lambda: large(inputs=[0, 1, 2], kernel=Linear(1)), "singular"),
        (lambda: large(SiteSpan(())), "the sites must be"),
        (lambda: large(SiteSpan((0, -1))), "the sites must be"),
        (lambda: large(SiteSpan((0, 3))), "the sites must be"),
        (lambda: features(), "number 1 to"),
        (lambda: features((0,), kernel=Matern(1, 1)), "need a squared exponential"),
        (lambda: features((0, 0)), "downward closed"),
        (lambda: features((0,), (2,)), "downward closed"),
        (lambda: features((0,), (-1,)), "downward closed"),
        (lambda: features(*zip(range(82))), "must be small"),
        (lambda: features((1,), (0,)), "out of order"),
        (lambda: features((0,), (0,)), "repeated"),
        (lambda: Packed(0, bytes(8)).array(), "no table"),
        (lambda: Packed(1, b"").array(), "no table"),
        (lambda: Packed(2, bytes(24)).array(), "no table"),
        (lambda: StoredApproximation([[1.0], [1.0]], 0).restored(), "no more rows"),
        (lambda: StoredGP.of(joined(large(weights=[1e4, 0, 0]))), "do not belong"),
        (lambda: edited(large(), weights=[1e4, 0, 0]), "do not belong"),
        (lambda: edited(large(), approximation=StoredApproximation(SPREAD.tolist(), 0)), "both"),
        (lambda: edited(dense(), copies=17), "more than 16 outputs"),
        (lambda: edited(dense(), table=-1), "input table"),
        (lambda: edited(dense(), table=1), "input table"),
    ],
)
def test_a_fault_is_named(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


@pytest.mark.parametrize(
    ("limit", "value", "build", "cause"),
    [
        ("model.MOST_NUMBERS", 8, lambda: GP(X, Y, KERNEL, 0.1), "hold 9 numbers"),
        ("posterior.MOST_POINTS", 2, lambda: dense(weights=np.zeros(3)), "the limits are"),
        ("posterior.MOST_POINTS", 2, lambda: large().solve(Y), "the limits are"),
        ("large._FEW_ROWS", 2, lambda: GP(np.eye(3, 17), Y, KERNEL, 0), "the limit is 16"),
        ("large._MOST_EXACT_ROWS", 1, lambda: large(noise=[0, 0, 1]), "needs noise"),
        ("spans.MOST_SITES", 2, large, "the sites must be"),
        ("spans.MOST_ROWS_FOR_PAIRS", 2, large, "Above 2"),
        ("spans.MOST_FEATURES", 1, lambda: features((0,), (1,)), "number 1 to"),
        ("spans._MOST_WORK", 11, lambda: features((0,), (1,)), "rows times the square"),
    ],
)
def test_a_limit_is_kept(monkeypatch, limit, value, build, cause):
    monkeypatch.setattr(f"gpverify.gp.{limit}", value)
    with pytest.raises(InputError, match=cause):
        build()
