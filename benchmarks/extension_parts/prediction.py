"""The readings of a model, and control over its scenarios."""

import time

import numpy as np

import gpverify as gv
from gpverify.kernels import SquaredExponential
from gpverify.simulation.draws import Scenario
from gpverify.simulation.rollouts import rollouts


def pendulum(rows=80):
    """A damped one in steps of 0.2 s. Each step turns the state, so boxes would grow."""
    random = np.random.default_rng(0)
    states = random.uniform(-3, 3, (rows, 2))
    steps = 0.2 * np.c_[states[:, 1], -2 * np.sin(states[:, 0]) - 1.2 * states[:, 1]]
    gp = gv.GP(
        states, steps + random.normal(0, 0.01, steps.shape), SquaredExponential(1, 2.5), 0.01
    )
    return gv.System(gp, targets="delta", domain=[(-3, 3)] * 2)


def moments(samples):
    """The largest gap to Monte Carlo, in its standard errors, over three spreads."""
    system, gaps = pendulum(20), []
    for size in (0.01, 0.3, 2.0):
        start, covariance = [1, -0.5], size * np.array([[1, 0.6], [0.6, 0.8]])
        mean, spread = gv.extensions.matched_moments(system, start, covariance)
        sampled = gv.extensions.simulate(
            system, start, 1, "stochastic", covariance=covariance, runs=samples
        )
        offsets = sampled.runs[:, 1] - mean
        products = (offsets[:, :, None] * offsets[:, None] - spread).reshape(samples, -1)
        errors = np.hstack([offsets, products])
        gaps.append(abs(errors.mean(0) / errors.std(0)).max() * samples**0.5)
    return {"moment_gap_in_standard_errors": float(max(gaps))}


def band_runs(system, certificate, count):
    """Each plant pushes to a corner of the band: at random, always one way, or outward."""
    random, (low, high) = np.random.default_rng(0), certificate.bounds[0].T
    states = [
        random.uniform(1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low, (count, 2)).clip(low, high)
    ]
    kinds, fixed = np.arange(count)[:, None] % 3, random.choice([-1, 1], (count, 2))
    for each in certificate.sets:
        mean = states[-1] + system.motion(states[-1])
        signs = np.choose(
            kinds, [random.choice([-1, 1], (count, 2)), fixed, np.sign(each.slopes(mean))]
        )
        states.append(mean + signs * system.width(certificate.claim.band, system.std(states[-1])))
    return np.array(states)


def tubes(count):
    system, rows = pendulum(), []
    for start in ([(1.3, 1.7), (-0.2, 0.2)], [-2, 1], [(-0.5, 0.5), (1, 2)]):
        began = time.perf_counter()
        certificate = gv.extensions.simulate(
            system, start, 20, "robust", error=gv.bounds.Band(3)
        ).certificate
        row = {"seconds": time.perf_counter() - began}
        runs, widths = band_runs(system, certificate, count), np.ptp(certificate.bounds, axis=2)
        row["escapes"] = sum(int((~certificate.contains(*pair)).sum()) for pair in enumerate(runs))
        row |= {"widths_at_0_10_20": widths[::10].max(1).tolist()}
        rows.append(row | {"last_over_simulated": (widths[-1] / np.ptp(runs[-1], axis=0)).max()})
    return {"tubes": rows, "tube_escapes": sum(row["escapes"] for row in rows)}


def driven_cart(seed):
    """Its drag and its motor are learned, from data with gentle inputs only."""
    random = np.random.default_rng(seed)
    rows = np.c_[random.uniform(-2, 2, 40), random.uniform(-1, 1, 40)]
    gains = 0.25 * (np.sin(rows[:, 1]) - 0.4 * rows[:, 0]) + random.normal(0, 0.01, 40)
    return gv.System(
        gv.GP(rows, gains, SquaredExponential(0.5, [4, 1.2]), 0.01),
        targets="delta",
        domain=[(-4, 4), (-4, 4)],
        states=["position", "speed"],
        inputs=["push"],
        known=["0.25 * speed", "0"],
        features=["speed", "push"],
        learned=["speed"],
    )


def judged(system, plan):
    """The costs of 10,000 further scenarios, and whether each keeps to the constraints."""
    random = np.random.default_rng(1)
    runs = rollouts(
        system, np.tile([-2.0, 0], (10_000, 1)), 16, lambda: Scenario(system.gp, random), plan
    )
    pushes = np.hstack([plan(step, runs[:, step]) for step in range(16)])
    costs = (runs[:, 1:] ** 2 @ [1, 0.1]).sum(1) + 1e-3 * (pushes**2).sum(1)
    return costs, (runs[..., 0] < 1).all(1) & (abs(runs) < 4).all((1, 2))


def planned(system, **options):
    weights = {"state_weights": [1, 0.1], "input_weights": 1e-3}
    return gv.extensions.plan_scenarios(
        system, [-2, 0], 16, input_limits=3, avoid="position >= 1", **weights, **options
    )


def scenarios(seeds):
    rows = []
    for seed in range(seeds):
        system, began = driven_cart(seed), time.perf_counter()
        plan = planned(system)
        row = {"seconds": time.perf_counter() - began} | plan.bound()._asdict()
        costs, is_safe = judged(system, plan)
        row |= {
            "exceeded": np.mean((costs > row["cost"]) | ~is_safe),
            "p95": np.quantile(costs, 0.95),
        }
        costs, is_safe = judged(system, planned(system, scenarios=0))
        rows.append(
            row
            | {"mean_plan_p95": np.quantile(costs, 0.95), "mean_plan_unsafe": 1 - is_safe.mean()}
        )
    return {
        "scenarios": rows,
        "scenario_bound_holds": all(row["exceeded"] <= row["risk"] < 1 for row in rows),
        "scenario_over_mean": float(max(row["p95"] / row["mean_plan_p95"] for row in rows)),
    }
