"""Enclosures against 60-digit values, on models that are well and badly conditioned."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.oracle import ExactOutput, precise
from gpverify import kernels
from gpverify.arithmetic import ArbBall, Boxes, FloatBall, TaylorModel
from gpverify.gp import Posterior, PosteriorEnclosure
from gpverify.gp.posterior import Approximation
from gpverify.kernels import SquaredExponential

seeds = st.integers(0, 2**32)


KERNELS = {
    "se": SquaredExponential,
    "se of one input": lambda size, lengths: SquaredExponential(
        size, lengths[-1], [len(lengths) - 1]
    ),
    "matern 3/2": lambda *sizes: kernels.Matern(*sizes, nu=1.5),
    "matern 5/2": kernels.Matern,
    "rational quadratic": lambda *sizes: kernels.RationalQuadratic(*sizes, alpha=0.4),
    "periodic": lambda size, lengths: kernels.Periodic(size, 0.8, 3 * lengths),
    "polynomial": lambda size, lengths: kernels.Polynomial(size, 3, 0.5, lengths, 4 * lengths),
    "sum": lambda *sizes: (
        kernels.Matern(*sizes) + kernels.Linear(*sizes) + SquaredExponential(*sizes)
    ),
    "product": lambda *sizes: (
        kernels.Matern(*sizes, nu=1.5) * (kernels.Constant(2) + SquaredExponential(*sizes))
    ),
}


def random_posterior(random, noise, kind):
    dimension, unit = int(random.integers(1, 4)), 10 ** random.uniform(-4, 4)
    inputs = random.uniform(-1, 1, (14, dimension))
    inputs[0] = inputs[1] + 1e-7
    targets = np.sin(2 * inputs).sum(1) + random.normal(0, noise, 14)
    sizes = 10 ** random.uniform(0, 2), unit * random.uniform(0.5, 4, dimension)
    slopes, spread = random.normal(size=dimension) / unit, random.normal(0, 0.1, (3, 14))
    extra = Approximation(spread, noise) if random.random() < 0.3 else None
    parts = unit * (inputs + 5), targets, KERNELS[kind](*sizes), noise**2, 0.3, slopes
    return Posterior(*parts, approximation=extra), unit


def box_around(centre, radii):
    return Boxes((centre - radii)[None], (centre + radii)[None])


def values_at(model, t):
    return model.coefficients[:, 0] @ model.coefficients.exact(t.T).monomials(model.basis)


@pytest.mark.parametrize("arithmetic", [FloatBall, ArbBall])
@pytest.mark.parametrize(
    ("kind", "focus_size"), [("se", 0.05), ("se", 1e3), *((kind, 0.7) for kind in KERNELS)]
)
@settings(max_examples=12)
@given(
    seed=seeds, noise=st.sampled_from([0.1, 1e-3, 1e-5]), size=st.sampled_from([0.4, 0.03, 1e-5])
)
def test_enclosures_hold_the_true_values(arithmetic, kind, focus_size, seed, noise, size):
    random = np.random.default_rng(seed)
    posterior, unit = random_posterior(random, noise, kind)
    exact, ones = ExactOutput(posterior), np.ones(posterior.inputs.shape[1])
    box = box_around(unit * (5 + random.uniform(-0.7, 0.7, len(ones))), unit * size * ones)
    t = np.clip(random.uniform(-2, 2, (4, len(ones))), -1, 1)
    points = precise(box.centres) + precise(box.radii) * precise(t)
    with arithmetic.active():
        focus = box_around(5 * unit * ones, focus_size * unit * ones)
        enclosure = PosteriorEnclosure(posterior, arithmetic, focus)
        state = TaylorModel.coordinates(box, arithmetic, 2)
        mean, std = values_at(enclosure.mean(state), t), values_at(enclosure.above_std(state), t)
        gradient = enclosure.gradient(box)[:, 0]
        for index, point in enumerate(points):
            assert mean.lower()[index] <= exact.mean(point) <= mean.upper()[index]
            assert exact.std(point) <= std.upper()[index]
            assert np.all(precise(gradient.lower()) <= exact.gradient(point))
            assert np.all(exact.gradient(point) <= precise(gradient.upper()))
        low, high = enclosure.below_std_at(box.centres), enclosure.above_std_at(box.centres)
        assert low[0] <= exact.std(box.centres[0]) <= high[0]
        at_centre = enclosure.mean_at(box.centres)
        assert at_centre.lower()[0] <= exact.mean(box.centres[0]) <= at_centre.upper()[0]


@pytest.mark.parametrize("focus_size", [1, 1e3], ids=["features", "data"])
@pytest.mark.parametrize(("noise", "slack"), [(0.02, 0.01), (2e-4, 1.0)])
def test_enclosures_are_tight_although_the_weights_cancel(focus_size, noise, slack):
    random = np.random.default_rng(0)
    inputs = random.uniform(-2, 2, (300, 2))
    targets = inputs[:, 0] ** 2 * inputs[:, 1] + random.normal(0, noise, 300)
    posterior = Posterior(inputs, targets, SquaredExponential(1e4, [4, 10]), noise**2)
    assert 1e4 * abs(posterior.weights).sum() > 1e8
    box = box_around(np.array([0.5, -0.3]), np.full(2, 1e-3))
    corners = box.centres + box.radii * [[1, 1], [1, -1], [-1, 1], [-1, -1]]
    with FloatBall.active():
        enclosure = PosteriorEnclosure(posterior, FloatBall, box_around(np.zeros(2), focus_size))
        state = TaylorModel.coordinates(box, FloatBall, 2)
        mean, std = enclosure.mean(state), enclosure.above_std(state)
    assert mean.upper() - mean.lower() < np.ptp(posterior.mean(corners)) * (1 + slack)
    rounding_floor = 2e-6 * 100  # of the prior's standard deviation
    assert std.upper() < np.hypot(1.01 * posterior.std(corners).max(), rounding_floor)


@given(seeds)
def test_features_reproduce_the_kernel_up_to_their_tail(seed):
    random = np.random.default_rng(seed)
    kernel = SquaredExponential(3, random.uniform(0.5, 3, 2))
    points = random.uniform(-1, 1, (5, 2))
    with ArbBall.active():
        features = kernel.features(box_around(np.zeros(2), 1), 1e-3, 500, ArbBall)
        values = features.values(points)
        missing = (3.0 - values.inner(values)).sqrt().upper()
        assert np.all(missing <= features.tail(Boxes(points, points)) + 1e-13)
        assert missing.max() < 1e-2
