"""The exact V, the guard that relies on it, and the correction that it is offered."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy.optimize import minimize

from benchmarks import oracle
from benchmarks.falsehoods.motions import expected, value
from gpverify.errors import InputError
from gpverify.lyapunov import Quadratic, SquareSum
from gpverify.motion.correction import Corrector
from gpverify.motion.stepping import StableMotion
from gpverify.runtime import MotionLaw
from gpverify.systems import System
from tests.motion.examples import GOAL, assert_converges, forked, hooked, noisy

KINDS = ["sos", "quadratic", "wsaqf"]


def random_well(states, degree, ramps=0):
    random = np.random.default_rng([states, degree])
    factor, terms = random.normal(size=(states, states)), len(oracle.exponents(states, degree)) - 1
    base = Quadratic(factor @ factor.T + np.eye(states), random.normal(size=states))
    rows = [random.normal(size=(count, terms)).tolist() for count in (2, ramps)]
    return SquareSum(base, random.uniform(0.3, 3, states).tolist(), degree, *rows)


def symbolic(well, point):
    """V at a point of rationals or symbols."""
    exact = np.frompyfunc(sympy.Rational, 1, 1)
    offset = np.array(point) - exact(well.centre)
    scaled = offset / exact(np.array(well.scales))
    powers = oracle.exponents(len(point), well.degree)[1:]
    terms = np.array([sympy.prod(map(pow, scaled, each)) for each in powers])
    sums = [exact(np.array(row)) @ terms for row in well.squares]
    sums += [sympy.Max(exact(np.array(row)) @ terms, 0) for row in well.ramps]
    return offset @ exact(well.base.P) @ offset + sum(each**2 for each in sums)


def fraction(number):
    return Fraction(int(number.p), int(number.q))


@pytest.mark.parametrize(("states", "degree", "ramps"), [(1, 4, 0), (2, 3, 0), (3, 2, 3)])
def test_v_is_exact(states, degree, ramps):
    well = random_well(states, degree, ramps)
    for size in (0, 1e-12, 1, 3, 1e20):
        point = well.centre + size * np.cos(np.arange(states) + size)
        truth = symbolic(well, list(map(sympy.Rational, point)))
        assert fraction(well.exactly(point)) == fraction(truth)
        assert well(point)[0] == pytest.approx(float(truth), rel=1e-12, abs=0)


@pytest.mark.parametrize(("states", "degree"), [(1, 4), (2, 3), (3, 2)])
def test_the_mean_of_v_under_noise_is_exact(states, degree):
    well, noises = random_well(states, degree), sympy.symbols(f"w:{states}")
    point, stds = np.linspace(-0.7, 0.4, states), np.array([0.5, 1.25, 0.0625])[:states]
    pairs = zip(map(sympy.Rational, point), map(sympy.Rational, stds), noises, strict=True)
    terms = sympy.poly(symbolic(well, [x + std * w for x, std, w in pairs]), *noises).terms()
    truth = sum(
        factor * sympy.prod(0 if k % 2 else sympy.factorial2(k - 1) for k in powers)
        for powers, factor in terms
    )
    assert fraction(well.expected(point, stds**2)) == fraction(truth)
    assert well.expected(point, 0 * stds) == well.exactly(point)


def test_one_sided_squares_have_no_exact_mean():
    with pytest.raises(InputError, match="polynomial V"):
        random_well(2, 2, ramps=1).expected(np.zeros(2), np.ones(2))


@pytest.mark.parametrize(
    "proposal",
    [[np.nan, 0], [np.inf, -2], [1.0], [1.0, -2.0, 0.0], [[1.0, -1.9]], [1e308, 1e308], [2, -1]],
    ids=str,
)
def test_a_broken_optimiser_cannot_stop_the_motion(monkeypatch, proposal):
    motion, start = hooked("sos"), np.array([2.0, -1.0])
    good = GOAL + 0.01
    assert (motion.law.guarded(motion.law.ceiling(start), [proposal]) == GOAL).all()
    assert (motion.law.guarded(motion.law.ceiling(start), [proposal, good]) == good).all()
    monkeypatch.setattr(Corrector, "proposals", lambda *_: iter([np.array(proposal)] * 2))
    assert_converges(motion, start)


def test_the_guard_decides_at_the_last_float():
    law = MotionLaw((SquareSum(Quadratic([[1.0]]), (1.0,)),), 0.75)
    ceiling = law.ceiling(np.array([2.0]))
    assert law.guarded(ceiling, [[-1.0]]) == -1
    assert law.guarded(ceiling, [[np.nextafter(1, 2)]]) == 0
    assert law.guarded(ceiling, [[0.5]], np.array([0.75])) == 0.5
    assert law.guarded(ceiling, [[0.5]], np.array([np.nextafter(0.75, 1)])) == 0


def test_the_guard_refuses_a_step_into_another_goals_region():
    law = forked(True).law
    ceiling, across = law.ceiling(np.array([40.0, 40.0])), np.array([-0.1, 0.0])
    assert law.wells[1].exactly(across) < ceiling[1]
    assert law.guarded(ceiling, [across]).tolist() == [1, 0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "start", [[1e300, -1e300], [-1.7e308, 1.7e308], [1e30, 0], GOAL + 1e-9, np.nextafter(GOAL, 9)]
)
def test_v_falls_from_the_farthest_and_the_nearest_starts(kind, start):
    motion = hooked(kind)
    values = np.array([value(motion.law.wells[0], state) for state in motion.simulate(start, 8)])
    assert values[0] > 0
    assert (values[1:] <= values[:-1] - values[:-1] * motion.law.decay).all()


@pytest.mark.parametrize("kind", KINDS)
def test_the_goal_is_at_rest(kind):
    assert (hooked(kind).simulate(GOAL, 3) == GOAL).all()


@pytest.mark.parametrize("kind", ["quadratic", "wsaqf"])
def test_the_correction_is_the_least_that_will_do(kind):
    known = ["1 + 0.8 * (x1 - 1) + 0.5 * (x2 + 2)", "-2 + 0.9 * (x2 + 2) - 0.3 * (x1 - 1)"]
    turning = System(known=known, targets="next", domain=[(-5, 5)] * 2)
    motion, corrected, kept = StableMotion(turning, hooked(kind).law), 0, 0
    well = motion.law.wells[0]
    for offset in itertools.product(np.linspace(-1.7, 1.9, 7), repeat=2):
        state = GOAL + offset
        wanted, level = state + motion.system.motion(state)[0], well(state)[0]
        level *= 1 - motion.law.decay
        if well(wanted)[0] <= level:
            assert motion(state) == pytest.approx(wanted, abs=1e-12)
            kept += 1
            continue
        best = minimize(
            lambda y, wanted=wanted: ((y - wanted) ** 2).sum(),
            state,
            method="SLSQP",
            constraints={"type": "ineq", "fun": lambda y, level=level: 1 - well(y)[0] / level},
            options={"ftol": 1e-12},
        )
        distance = np.linalg.norm(motion(state) - wanted)
        assert distance == pytest.approx(np.sqrt(best.fun), rel=0.01, abs=1e-4)
        corrected += 1
    assert min(corrected, kept) >= 3


def test_a_noisy_step_is_the_corrected_mean_plus_the_posteriors_noise():
    motion, state = noisy("stochastic", 1.0, 2), np.array([3.0, -2.0])
    well, stds = motion.law.wells[0], motion.system.std(state)[0]
    motion.reset(0)
    ends = motion(np.tile(state, (600, 1)))
    assert ends.std(0) == pytest.approx(stds, rel=0.1)
    allowed = (1 - motion.law.decay) * well(state)[0]
    assert well(motion.mean(state))[0] > 3 * allowed
    assert float(expected(well, ends.mean(0), stds)) == pytest.approx(allowed, rel=0.1)
