"""Motions that their model's own noise drives, against samples."""

import numpy as np
import pytest

import gpverify as gv
from benchmarks.falsehoods.motions import exact_stds, expected, value
from gpverify.kernels import SquaredExponential
from gpverify.simulation.draws import Draws, Scenario
from tests.motion.examples import curves, noisy

POINTS = np.array([[0.4], [0.9], [-1.0], [0.4]])
ROWS, NOISE = np.array([[0.0], [1.5]]), 0.3


def posterior_covariance(variance):
    def prior(first, second):
        return variance * np.exp(-((first - second.T) ** 2) / 2)

    gram, across = prior(ROWS, ROWS) + NOISE**2 * np.eye(2), prior(POINTS, ROWS)
    return prior(POINTS, POINTS) - across @ np.linalg.solve(gram, across.T)


@pytest.mark.parametrize("runs", [1, 100])
@pytest.mark.parametrize("kind", [Scenario, Draws])
def test_a_scenario_has_the_posteriors_joint_covariance_and_plain_draws_its_diagonal(kind, runs):
    gp = gv.GP(ROWS, np.ones((2, 2)), [SquaredExponential(each, 1) for each in (1, 4)], NOISE)

    def drawn(seed):
        draws = kind(gp, seed)
        return [draws.at(np.tile(point, (runs, 1)))[0] + draws.noise() for point in POINTS]

    samples = np.hstack(list(map(drawn, range(600 // runs)))).swapaxes(0, 1)
    samples = np.swapaxes(samples, 1, 2).reshape(600, -1)
    truth = np.zeros((8, 8))
    truth[:4, :4], truth[4:, 4:] = posterior_covariance(1), posterior_covariance(4)
    if kind is Draws:
        truth *= np.eye(8)
    else:
        assert samples[:, 0] == pytest.approx(samples[:, 3], abs=1e-6)
    stds = np.sqrt(np.diag(truth))
    assert abs((samples.T @ samples / 600 - truth) / np.outer(stds, stds)).max() < 0.2


@pytest.mark.parametrize("form", ["stochastic", "scenario"])
def test_runs_keep_to_the_proved_bounds(form):
    motion, start = noisy(form, 1.0, 2), [3.0, 3.0]
    certificate = motion.certificate
    assert (certificate.subject, certificate.converges) == ("stochastic model", False)
    squares = np.array([(motion.simulate(start, 30, seed=n) ** 2).sum(1) for n in range(20)])
    bounds = [certificate.mean_square(start, steps) for steps in range(31)]
    assert (squares.mean(0) - 3 * squares.std(0) / np.sqrt(len(squares)) <= bounds).all()
    assert certificate.mean_square(start, 10**6) == pytest.approx(certificate.radius**2)
    assert squares[:, -1].mean() > 0.01


@pytest.mark.parametrize("form", ["stochastic", "scenario"])
def test_little_noise_dies_out(form):
    motion = noisy(form, 0.2, 2)
    assert (motion.certificate.converges, motion.certificate.radius) == (True, 0)
    assert "almost surely" in motion.certificate.headline
    assert np.linalg.norm(motion.simulate([3, 3], seed=0)[-1]) < 0.01


@pytest.mark.parametrize("form", ["stochastic", "scenario"])
def test_a_seed_repeats_a_run(form):
    motion = noisy(form, 1.0, 2)
    run = motion.simulate([1, 1], 6, seed=3)
    assert (run != motion.simulate([1, 1], 6, seed=4))[1:].all()
    motion.reset(3)
    assert (motion(run[:-1]) == run[1:]).all()


def test_the_offset_of_a_learned_quartic_covers_the_noise_at_the_goal():
    motion = gv.stabilize(curves(samples=10, count=2), degree=4, form="stochastic")
    well, claim = motion.law.wells[0], motion.certificate.claim
    assert well.degree == 2
    points = np.random.default_rng(0).normal(size=(12, 2)) * np.geomspace(0.02, 2, 12)[:, None]
    for point in points:
        after = expected(well, motion.goals[0], exact_stds(motion.system, point))
        assert after <= (1 - claim.decay) * value(well, point) + claim.offset
