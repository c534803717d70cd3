"""Equilibria and convergence, for dynamics whose rest points and rates are known in closed form."""

import itertools

import numpy as np
import pytest
from scipy.linalg import eigh

import gpverify as gv
from gpverify.arithmetic import FloatBall
from gpverify.bounds import Band, Bayesian, NoiseFree
from gpverify.bounds.plant import Deviation
from gpverify.claims.equilibrium import (
    Convergence,
    contracts,
    equilibrium_failure,
    holds_one_equilibrium,
    is_injective,
    plant_jacobian,
    resting_plant,
)
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic
from gpverify.systems import SystemEnclosure
from tests.claims.by_hand import box, known

CALM = NoiseFree(norm=1)


@pytest.fixture(autouse=True)
def active():
    with FloatBall.active():
        yield


@pytest.fixture(scope="module")
def resting():
    """The mean is -x. At its one exact row, the origin, the slope has the prior's sigma of 3."""
    kernel = gv.kernels.SquaredExponential(36, 2)
    gp = gv.GP([[100.0, 100.0]], [[0.0, 0.0]], kernel, 1)
    system = gv.System(gp, targets="derivative", domain=[(-1, 1)] * 2, known=["-x1", "-x2"])
    return system.with_equilibrium([0, 0])


def enclosed(system, band=None):
    return SystemEnclosure(system, band, FloatBall, system.domain)


@pytest.mark.parametrize(
    ("first", "holds"), [((0.9, 1.05), True), ((1.001, 1.1), False), ((0.9, 0.999), False)]
)
def test_a_box_passes_krawczyks_test_only_around_the_root(first, holds):
    dynamics = enclosed(known("1 - x1^3", "x1 + 1 - x2"))
    assert holds_one_equilibrium(dynamics, box(first, (1.5, 2.5))) == holds


@pytest.mark.parametrize("formula", ["x1^2 + 2 * x1 + 1.001", "x1 - x1^3"])
def test_a_box_with_no_root_or_several_fails_though_newtons_step_stays_inside(formula):
    assert not holds_one_equilibrium(enclosed(known(formula)), box((-1.2, 1.2)))


@pytest.mark.parametrize(("radius", "holds"), [(1.9, True), (2.0, False)])
def test_a_ball_with_a_singular_matrix_is_not_injective(radius, holds):
    matrices = FloatBall.exact(np.diag([1.0, 2.0])).widened(np.diag([0, radius]))
    assert is_injective(matrices, np.ones(2)) == holds


@pytest.mark.parametrize("is_discrete", [False, True])
@pytest.mark.parametrize(
    ("matrix", "middle", "radius"),
    [
        ([[3]], [[-0.4]], [[0.2]]),
        ([[3]], [[-1.5]], [[0.2]]),
        ([[1, 0.3], [0.3, 2]], [[-0.5, 0.2], [-0.1, -0.6]], [[0.002, 0.001], [0.003, 0.001]]),
    ],
)
def test_the_proved_rate_is_nearly_the_worst_corners(matrix, middle, radius, is_discrete):
    matrix, rates = np.array(matrix, float), []
    for signs in itertools.product([-1, 1], repeat=matrix.size):
        corner = middle + radius * np.reshape(signs, matrix.shape)
        change = matrix @ corner + corner.T @ matrix + is_discrete * corner.T @ matrix @ corner
        rates.append(eigh(-change, matrix, eigvals_only=True)[0])
    jacobian = FloatBall.exact(middle).widened(np.array(radius))
    assert not contracts(jacobian, matrix, min(rates) + 1e-9, is_discrete)
    assert contracts(jacobian, matrix, min(rates) - 0.01, is_discrete)


def test_a_rate_of_convergence_must_be_positive():
    with pytest.raises(InputError, match="positive"):
        Convergence(Quadratic(1), 0, [(-1, 1)])


@pytest.mark.parametrize(
    ("rest", "rate", "hole", "band", "result"),
    [
        ((-0.1, 0.1), 1.99, (-1, 1), None, None),
        ((-0.1, 0.1), 2.01, (-1, 1), None, "convergence"),
        ((-0.1, 0.1), 1, (0.2, 1), None, "convergence"),
        ((0.1, 0.2), 1, (-1, 1), None, "equilibrium"),
        ((-0.1, 0.1), 1, (-1, 1), Band(0, 0.01), "convergence"),
    ],
)
def test_each_condition_of_convergence_is_needed(rest, rate, hole, band, result):
    convergence = Convergence(Quadratic(1), rate, [hole])
    failure = equilibrium_failure(enclosed(known("-x1"), band), box(rest), convergence, None)
    assert (failure and failure.condition) == result


@pytest.mark.parametrize(
    ("second", "result"),
    [((-1e-3, 1e-3), None), ((1e-4, 1e-3), "equilibrium"), ((-1e-3, -1e-4), "equilibrium")],
)
def test_a_plant_converges_only_to_a_known_rest_point(resting, second, result):
    convergence = Convergence(Quadratic(np.eye(2)), 0.1, [(-0.01, 0.01)] * 2)
    dynamics, plant = enclosed(resting, Band(0.1)), (CALM, Deviation(Band(0.1), np.zeros(2)))
    failure = equilibrium_failure(dynamics, box((-1e-3, 1e-3), second), convergence, plant)
    assert (failure and failure.condition) == result


@pytest.mark.parametrize(
    ("plant", "count"),
    [
        (CALM, 1),
        (NoiseFree(norm=1, allowance=0.1, allowance_ramp=1, disturbance=0), 1),
        (NoiseFree(norm=1, allowance=0.1), 0),
        (NoiseFree(norm=1, disturbance=0.1), 0),
        (Bayesian(delta=0.01, domain=[(-1, 1)] * 2), 0),
    ],
)
def test_a_plant_rests_only_where_its_bound_vanishes(resting, plant, count):
    assert len(resting_plant(resting, plant)) == count


def test_the_plants_slopes_have_room_for_sigma_the_correction_and_the_ramp(resting):
    plant = NoiseFree(norm=1, allowance=[0.5, 0.25], allowance_ramp=[1, 4])
    deviation, around = Deviation(Band([2, 5]), np.array([0.1, 0.3])), box(*[(-1e-6, 1e-6)] * 2)
    jacobian = plant_jacobian(enclosed(resting), plant, deviation, around)[0]
    room = 3 * np.array([[2.1], [5.3]]) + np.outer([0.5, 0.25], [1, 1 / 4])
    assert jacobian.upper() == pytest.approx(room - np.eye(2), abs=1e-3)
    assert jacobian.lower() == pytest.approx(-room - np.eye(2), abs=1e-3)
