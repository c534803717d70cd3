"""The thesis's examples on a model's own noise, and Monte Carlo runs against each claim."""

import math

import numpy as np

import gpverify as gv
from gpverify.gp.model import with_planned
from gpverify.simulation.draws import Draws, Scenario

LASA_VARIANCE, LASA_LENGTHSCALE = 88.3054, math.sqrt(23.7266)
STEPS = 40


def example(variance, lengthscale=1.0):
    """Two states, and one exact row at the origin."""
    gp = gv.GP([[0, 0]], [[0, 0]], gv.kernels.SquaredExponential(variance, lengthscale), 0)
    return gv.System(gp, targets="next", domain=[(-5 * lengthscale, 5 * lengthscale)] * 2)


def with_data(system):
    points = np.random.default_rng(0).uniform(-2, 2, (4, 2))
    return system.with_model(with_planned(system.gp, points, 0.3))


def figures():
    plain, lasa = example(1), example(LASA_VARIANCE, LASA_LENGTHSCALE)
    covering = gv.bounds.covering_requirement(2, 1, 1)
    return {
        "lambert_radius": gv.bounds.lambert_radius(2, 1, 1),
        "lasa_lambert_radius": gv.bounds.lambert_radius(2, LASA_VARIANCE, LASA_LENGTHSCALE),
        "posterior_radius_with_four_rows": gv.ultimate_bound(with_data(plain)).certificate.radius,
        "printed_count": 1290,
        "covering_count": covering.count,
        "covering_points": gv.plan_measurements(plain, method="covering").certificate.count,
        "greedy_count": gv.plan_measurements(plain).certificate.count,
        "lasa_covering_count": gv.bounds.covering_requirement(
            2, LASA_VARIANCE, LASA_LENGTHSCALE
        ).count,
        "lasa_greedy_count": gv.plan_measurements(lasa).certificate.count,
    }


def cancelled(system, kind):
    def run(start, seed):
        draws, states = kind(system.gp, seed), [np.array(start, float)]
        for _ in range(STEPS):
            draws.at(states[-1][None])
            states.append(draws.noise()[0])
        return states

    return run


def compared(name, certificate, run, start, runs):
    """Each estimate is lowered by three standard errors before it counts as a violation."""
    squares = (np.array([run(start, seed) for seed in range(runs)]) ** 2).sum(-1)
    bounds = np.array([certificate.mean_square(start, step) for step in range(STEPS + 1)])
    least = squares.mean(0) - 3 * squares.std(0) / math.sqrt(runs)
    distances = math.sqrt(bounds.max()) * np.geomspace(1, 30, 12)
    shares = (squares.max(1)[:, None] >= distances**2).mean(0)
    chances = np.array([certificate.exit_probability(start, each, STEPS) for each in distances])
    exits = shares - 3 * np.sqrt(shares * (1 - shares) / runs) > chances
    return {
        "claim": name,
        "radius": certificate.radius,
        "final_rms": math.sqrt(squares[:, -1].mean()),
        "mean_square_over_bound": float((squares.mean(0) / bounds)[1:].max()),
        "exits_over_bound": float((shares / chances).max()),
        "violations": int((least > bounds * (1 + 1e-12)).sum() + exits.sum()),
    }


def monte_carlo(runs):
    plain = example(1)
    measured = [
        plain.with_model(
            with_planned(
                plain.gp, gv.plan_measurements(plain, method=method).certificate.points, noise
            )
        )
        for method, noise in [("greedy", 0), ("covering", 1e-4)]  # exact rows would be singular
    ]
    systems = {
        "Lambert": plain,
        "Lambert, converging": example(1 / 3),
        "posterior": with_data(plain),
        "after the greedy design": measured[0],
        "after the cover": measured[1],
    }
    rows = [
        compared(
            f"{name}, {form}",
            gv.ultimate_bound(system, (0, 0)).certificate,
            cancelled(system, kind),
            (3, 2),
            runs,
        )
        for name, system in systems.items()
        for form, kind in [("stochastic", Draws), ("scenario", Scenario)]
    ]
    times = np.linspace(0, 5, 30)[:, None]
    spirals = [
        3 * np.exp(-times) * np.hstack([np.cos(times + a), np.sin(times + a)]) for a in (0, 2, 4)
    ]
    unstable = gv.GP([[0, 0]], [[0, 0]], plain.gp.outputs[0].kernel, 0, prior_slopes=2 * np.eye(2))
    options = {
        "learned, degree 8": {},
        "mean 2 x, quadratic": {"lyapunov": "quadratic"},
        "mean 2 x, degree 4": {"degree": 4},
    }
    for name, given in options.items():
        model = gv.System(unstable, targets="next", domain=[(-5, 5)] * 2) if given else None
        for form in ("stochastic", "scenario"):
            motion = gv.stabilize(spirals, goal=(0, 0), form=form, model=model, decay=0.2, **given)

            def run(start, seed, motion=motion):
                return motion.simulate(start, STEPS, seed=seed)

            rows.append(compared(f"motion, {name}, {form}", motion.certificate, run, (3, 0), runs))
    return {"monte_carlo": rows, "monte_carlo_violations": sum(row["violations"] for row in rows)}
