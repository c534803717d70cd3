import mpmath
import numpy as np
import pytest

import gpverify as gv
from benchmarks import oracle
from gpverify.control import OnlineGP
from gpverify.errors import InputError
from gpverify.kernels import Matern, RationalQuadratic, SquaredExponential
from gpverify.runtime.online_gp import KERNEL_ERROR
from tests.control.loops import KERNEL, F

KERNELS = [
    SquaredExponential(2.5, (0.7, 1.9)),
    SquaredExponential(1e6, 0.3, active_dims=(1,)),
    Matern(0.3, (0.7, 1.9), 1.5),
    Matern(4, 1.1, 2.5),
    RationalQuadratic(1.7, (2, 0.4), 0.3),
    RationalQuadratic(1.7, 1.3, 1e4),
]


@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_the_quick_kernel_is_within_its_stated_error(kernel, offset):
    random = np.random.default_rng(0)
    point = offset + random.normal(size=2)
    sites = point + np.r_[0, np.geomspace(1e-9, 1e3, 40), [1] * 40][:, None] * random.normal(
        size=(81, 2)
    )
    found = kernel.toward(point, sites.T, kernel.roughness(2)[:, None])
    for site, value in zip(sites, found, strict=True):
        exact = oracle.covariance(kernel, oracle.precise(point), oracle.precise(site))
        assert abs(exact - mpmath.mpf(value)) <= KERNEL_ERROR * kernel.variance


@pytest.mark.parametrize("kernel", [KERNELS[0], KERNELS[2], KERNELS[4]], ids=str)
def test_after_many_updates_it_is_the_gp_of_the_rows_that_are_left(kernel):
    random, model, kept = np.random.default_rng(0), OnlineGP(kernel, 2, 0.05), []
    # It grows through several blocks, churns, empties and fills again.
    for size in [170, *[150, 160] * 8, 0, 40]:
        while len(kept) < size:
            kept.append(random.uniform(-2, 2, 3))
            model.add(kept[-1][:2], kept[-1][2])
        while len(kept) > size:
            index = int(random.choice([0, len(kept) - 1, random.integers(len(kept))]))
            model.remove(index)
            del kept[index]
        rows, points = np.reshape(kept, (-1, 3)), random.uniform(-2, 2, (3, 2))
        assert len(model) == size
        assert (np.c_[model.inputs, model.targets] == rows).all()
        sections = kernel(rows[:, :2], points) if size else np.zeros((0, 3))
        gram = kernel(rows[:, :2], rows[:, :2]) if size else np.zeros((0, 0))
        weights = np.linalg.solve(gram + 0.05**2 * np.eye(size), sections)
        fresh = np.c_[rows[:, 2] @ weights, np.sqrt(kernel.variance - (weights * sections).sum(0))]
        assert np.array(list(map(model.predict, points))) == pytest.approx(fresh, abs=1e-8)


@pytest.mark.parametrize("damage", [0, 1e-6, 0.3, np.nan])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_the_bound_holds_for_a_function_of_known_norm_even_with_a_damaged_factor(noise, damage):
    random, model = np.random.default_rng(1), OnlineGP(KERNEL, 2, max(noise, 1e-6))
    for site in random.uniform(-1.5, 1.5, (90, 2)):
        model.add(site, F(site).item() + noise * random.choice([-1, 1]))
        if len(model) > 60:
            model.remove(int(random.integers(60)))
    factor = model._factor._upper
    factor *= 1 + damage * random.normal(size=factor.shape)
    points = np.r_[random.uniform(-3, 3, (60, 2)), model.inputs[::3] + 1e-9, model.inputs[-1:]]
    with np.errstate(all="ignore"):
        means, widths = np.transpose([model.estimate(each, 3, noise) for each in points])
    assert (abs(F(points) - means) <= widths).all()
    assert widths.max() <= 3 * (1 + 1e-9)
    assert widths[-1] <= noise + 1e-5


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_is_reached_by_the_worst_function(seed):
    """That one is the part of k_x which the rows do not see, so all its readings are zero."""
    random, model = np.random.default_rng(seed), OnlineGP(KERNEL, 2, 1e-7)
    rows, point = random.uniform(-2, 2, (12, 2)), random.uniform(-2, 2, 2)
    for row in rows:
        model.add(row, 0.0)
    sections = KERNEL(rows, point[None])[:, 0]
    worst = 3 * np.sqrt(1 - sections @ np.linalg.solve(KERNEL(rows, rows), sections))
    mean, width = model.estimate(point, 3, 0)
    assert mean == 0
    assert worst <= width < worst * (1 + 1e-6)


def test_one_point_can_be_measured_again_and_again():
    model, site = OnlineGP(KERNEL, 2, 1e-7), np.array([0.3, 0.1])
    for _ in range(70):
        model.add(site, F(site).item())
    for point in site, site + 0.01, site + 1:
        mean, width = model.estimate(point, 3, 0)
        assert abs(F(point).item() - mean) <= width <= 3 * np.linalg.norm(point - site) + 1e-5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: OnlineGP(gv.kernels.Linear(1), 2, 0.1), "needs a squared-exponential"),
        (lambda _: OnlineGP(KERNEL, 2, 0), "positive noise_std"),
        (lambda _: OnlineGP(KERNEL, 0, 0.1), "inputs"),
        (lambda _: OnlineGP(KERNEL, 2, 0.1).remove(), "no row to remove"),
        (lambda model: model.remove(1), "the row"),
        (lambda model: model.remove(-1), "the row"),
        (lambda model: model.add([0, 0, 0], 1), "the point"),
        (lambda model: model.add([0, 0], np.nan), "the reading"),
        (lambda model: model.predict([np.inf, 0]), "the point"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    model = OnlineGP(KERNEL, 2, 0.1)
    model.add([0, 0], 1)
    with pytest.raises(InputError, match=message):
        call(model)
    assert model.predict([0, 0])[0] == pytest.approx(1 / 1.01)
