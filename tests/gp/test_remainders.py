"""Enclosures on models in which one remainder or one term decides, against 60-digit values."""

import numpy as np
import pytest

from benchmarks.oracle import ExactOutput, mp, precise
from gpverify.arithmetic import Boxes, FloatBall, TaylorModel
from gpverify.gp import Posterior, PosteriorEnclosure, enclosure
from gpverify.gp.extremes import largest_std, least_slope
from gpverify.gp.posterior import Approximation
from gpverify.kernels import SquaredExponential

KERNEL = SquaredExponential(2, 1)
X, Y = np.array([-0.9, -0.4, 0.1, 0.3, 1.0]), np.array([0.5, -0.2, 0.7, 1.1, 0.2])
T = np.linspace(-1, 1, 5)
FOCUSES = pytest.mark.parametrize("focus", [1, 1e3], ids=["features", "data"])


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


def around(centre, radius):
    return Boxes(np.array([[centre - radius]]), np.array([[centre + radius]]))


def points_of(box):
    return precise(box.centres) + precise(box.radii) * precise(T[:, None])


def along(model):
    return model.coefficients[:, 0] @ FloatBall.exact(T[None]).monomials(model.basis)


def both(posterior, focus=1):
    return PosteriorEnclosure(posterior, FloatBall, around(0.0, focus)), ExactOutput(posterior)


def sloping(**options):
    return Posterior(X, Y, KERNEL, 0.01, 0.3, 0.7, **options)


def pinned():
    """The data fix f and its first derivatives at the origin, so only remainders are left."""
    return Posterior(np.linspace(-0.1, 0.1, 5), np.zeros(5), KERNEL, 1e-10)


def assert_holds(ball, truths, width=np.inf):
    assert np.all((precise(ball.lower()) <= truths) & (truths <= precise(ball.upper())))
    assert np.all(ball.upper() - ball.lower() < width)


def assert_models_hold(enclosed, exact, box, width=np.inf):
    state, points = TaylorModel.coordinates(box, FloatBall, 2), points_of(box)
    assert_holds(along(enclosed.mean(state)), list(map(exact.mean, points)), width)
    excess = along(enclosed.above_std(state)).upper() - np.array(list(map(exact.std, points)))
    assert np.all((excess >= 0) & (excess < width))


def slope_std(exact, point):
    step = mp.mpf(10) ** -15
    slope = exact.whitened(exact.sections(point + step) - exact.sections(point - step))
    prior = 2 * (KERNEL.variance - exact.covariance(point - step, point + step))
    return mp.sqrt(prior - slope @ slope) / (2 * step)


@FOCUSES
@pytest.mark.parametrize("extra", [None, Approximation(np.outer([0.1, 0.3], X), 0.05)])
def test_models_are_tight_on_a_small_box(focus, extra):
    assert_models_hold(*both(sloping(approximation=extra), focus), around(0.5, 0.01), 1e-3)


@FOCUSES
def test_a_deviation_grows_away_from_where_the_data_pin_it(focus):
    assert_models_hold(*both(pinned(), focus), around(0.0, 0.5))


def test_the_tail_makes_up_for_coarse_features(monkeypatch):
    monkeypatch.setattr(enclosure, "_CELLS", 1)
    monkeypatch.setattr(enclosure, "_NEGLIGIBLE", {1: np.inf, 2: np.inf})
    assert_models_hold(*both(sloping(), 0.5), around(2.0, 1e-3))


def test_values_at_points_are_tight():
    enclosed, exact = both(sloping(approximation=Approximation(np.zeros((1, 5)), 0.05)))
    points = T[:, None]
    assert_holds(enclosed.mean_at(points), list(map(exact.mean, points)), 1e-9)
    low, high = enclosed.below_std_at(points), enclosed.above_std_at(points)
    assert_holds(FloatBall.between(low, high), list(map(exact.std, points)), 1e-9)


def test_values_over_a_box_allow_for_its_size():
    (enclosed, exact), box = both(sloping()), around(1.5, 0.01)
    assert_holds(enclosed.mean_over(box), list(map(exact.mean, points_of(box))), 0.1)
    assert 0 < min(map(exact.std, points_of(box))) - enclosed.below_std(box).item() < 0.02


def test_no_deviation_is_negative():
    enclosed, _ = both(Posterior([0], [0], KERNEL, 0))
    assert enclosed.below_std_at(np.zeros((1, 1))) == enclosed.below_std(around(0.0, 0.1)) == 0


def test_the_gradient_is_modelled():
    (enclosed, exact), box = both(sloping()), around(0.5, 0.02)
    slopes = [exact.gradient(point)[0] for point in points_of(box)]
    assert_holds(along(enclosed.gradient_model(box)[0]), slopes, 1e-3)


@pytest.mark.parametrize(("build", "radius", "excess"), [(sloping, 1e-3, 0.01), (pinned, 0.5, 1)])
def test_the_deviation_of_a_slope_is_bounded(build, radius, excess):
    (enclosed, exact), box = both(build()), around(0.0, radius)
    largest = max(slope_std(exact, point) for point in points_of(box))
    assert 0 <= enclosed.gradient_std(box).item() - largest < excess


@pytest.mark.parametrize("most_boxes", [2, 1000])
def test_the_largest_deviation_is_bounded_however_few_the_boxes(most_boxes):
    posterior, grid = sloping(), np.linspace(-0.7, 0.9, 2001)[:, None]
    ratio = largest_std(posterior, around(0.1, 0.8), 0.01, most_boxes) / posterior.std(grid).max()
    assert 1 <= ratio < (1.011 if most_boxes > 2 else np.inf)


def test_the_least_slope_is_bounded_closely():
    posterior, grid = sloping(), np.linspace(-0.7, 0.9, 2001)
    sampled = (np.diff(posterior.mean(grid[:, None])) / np.diff(grid)).min()
    assert (
        sampled >= least_slope(posterior, around(0.1, 0.8), 0) == pytest.approx(sampled, rel=0.02)
    )
