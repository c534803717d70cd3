"""Each kernel's jets and remainders, against high-precision derivatives of its textbook formula."""

import itertools

import numpy as np
import pytest

from benchmarks.oracle import covariance, mp, precise
from gpverify import kernels
from gpverify.arithmetic import ArbBall, Boxes, Monomials
from gpverify.errors import InputError
from tests.kernels.examples import LENGTHS, RADIAL

KERNELS = RADIAL | {
    "periodic": kernels.Periodic(2, 0.9, 3, active_dims=[1]),
    "linear": kernels.Linear(2, LENGTHS, [0.1, -1]),
    "sum": kernels.Matern(2, LENGTHS) + kernels.Constant(1),
    "product": kernels.Periodic(2, 0.9, [3, 2]) * kernels.Linear(1) * kernels.Matern(1, 2, 1.5),
    "polynomial": kernels.Polynomial(2, 3),
}
CENTRE = np.array([[0.3, -0.4]])
each_kernel = pytest.mark.parametrize("name", KERNELS)


def precisely(ball):
    return np.frompyfunc(lambda entry: mp.mpf(entry.mid().str(40, radius=False)), 1, 1)(
        ball.entries
    )


@each_kernel
def test_floats_and_jets_match_the_formula(name):
    kernel, site = KERNELS[name], np.array([[1.0, 0.2]])
    orders = Monomials.up_to(
        2, {"matern 3/2": 1, "product": 1, "matern 5/2": 2, "sum": 2}.get(name, 3)
    )
    with ArbBall.active():
        jets = kernel.jets(CENTRE, site, orders.degree, ArbBall).estimate()[:, 0, 0]
    expected = [
        float(
            mp.diff(
                lambda *x: covariance(kernel, np.array(x), precise(site[0])),
                tuple(CENTRE[0]),
                exponent,
            )
        )
        for exponent in orders.position
    ]
    np.testing.assert_allclose(jets * orders.factorials, expected, rtol=1e-13, atol=1e-20)
    assert kernel(CENTRE, site).item() == pytest.approx(expected[0])
    assert kernel.diagonal(site) == pytest.approx(kernel(site, site)[0])


@each_kernel
@pytest.mark.parametrize("order", [0, 1, 2])
def test_the_remainder_holds_and_is_nearly_attained(name, order):
    """|k_x - sum_a h^a jet_a|^2 = k(x, x) - 2 sum_a h^a jet_a(x) + h' covariance h."""
    kernel, orders = KERNELS[name], Monomials.up_to(2, order)
    for size in (2**-7, 0.5):
        box, attained = Boxes(CENTRE - size, CENTRE + size), 0
        with ArbBall.active():
            gram = precisely(kernel.jet_covariance(box.centres, order, ArbBall)[0])
            for signs in itertools.product([-1, 1], repeat=2):
                point = box.centres + size * np.array(signs)
                powers = orders.evaluate(precise(point[0]) - precise(box.centres[0]), mp.mpf(1))
                jets = precisely(kernel.jets(box.centres, point, order, ArbBall)[:, 0, 0])
                squared = (
                    covariance(kernel, *[precise(point[0])] * 2)
                    - 2 * powers @ jets
                    + powers @ gram @ powers
                )
                attained = max(attained, mp.sqrt(max(squared, 0)))
            bound = kernel.remainder(box, order, ArbBall).item()
        assert attained <= bound + 1e-13
        if size < 0.1:
            assert bound <= attained * (5 if name in ("product", "polynomial") else 1.1) + 1e-13


@each_kernel
@pytest.mark.parametrize("order", [0, 1, 2])
def test_the_gradients_remainder_holds_for_the_hardest_functions(name, order):
    """Those have their weight on close pairs of points at the box's centre and corner."""
    kernel, orders = KERNELS[name], Monomials.up_to(2, order + 1)
    box = Boxes(CENTRE - 0.05, CENTRE + 0.05)
    random = np.random.default_rng(0)
    sites = np.vstack(
        [
            end + random.normal(0, spread, (6, 2))
            for end in (box.centres, box.high)
            for spread in (1e-3, 0.1)
        ]
    )
    gram = mp.matrix([[covariance(kernel, a, b) for a in precise(sites)] for b in precise(sites)])
    with ArbBall.active():
        at_centre = precisely(kernel.jets(box.centres, sites, order + 1, ArbBall)[:, 0])
        at_corner = precisely(kernel.jets(box.high, sites, 1, ArbBall)[1:, 0])
        bounds = kernel.gradient_remainder(box, order, ArbBall)[:, 0]
    step = precise(box.high[0]) - precise(box.centres[0])
    for axis, unit in enumerate(np.eye(2, dtype=int)):
        slopes = orders.exponents[:, axis] * (step ** np.maximum(orders.exponents - unit, 0)).prod(
            1
        )
        errors = (at_corner[axis] - slopes @ at_centre).tolist()
        worst = mp.sqrt(mp.fdot(errors, mp.lu_solve(gram + mp.eye(len(sites)) * 1e-25, errors)))
        assert worst <= bounds[axis] + 1e-12


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: kernels.Matern(1, 1, nu=0.5), "Matern 1/2 is refused: its mean has a kink"),
        (lambda: kernels.Matern(1, 1, nu=3.5), "1.5 or 2.5"),
        (lambda: kernels.SquaredExponential(1, 1, active_dims=[0, 0]), "distinct"),
        (lambda: kernels.SquaredExponential(1, 1, active_dims=[2]).roughness(2), "only 2"),
        (lambda: kernels.Periodic(1, 1, -2), "period must be positive"),
        (lambda: kernels.Polynomial(1, 2.5), "whole number"),
        (lambda: kernels.Polynomial(1, 2, offset=-1), "positive"),
        (lambda: kernels.Constant(1) * -2, "positive"),
        (lambda: kernels.Constant(1) + 2, "only kernels"),
        (lambda: kernels.Sum([kernels.Constant(1)] * 65), "1 to 64"),
    ],
)
def test_bad_kernels_name_their_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()
