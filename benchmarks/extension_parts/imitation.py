"""The methods that learn from demonstrations."""

import time

import numpy as np
from scipy.spatial import KDTree

import gpverify as gv
from gpverify.kernels import SquaredExponential

OFFSETS = np.array([[0, 0.5], [0, -0.5]])


def route(times):
    return np.c_[0.4 * times, np.sin(0.5 * times) + 0.5 * np.cos(0.9 * times)]


def half_informed(adaptive):
    """Two agents, each of which has seen its half of 20 seconds."""
    random, models = np.random.default_rng(0), []
    for offset, times in zip(OFFSETS, np.split(np.linspace(0, 20, 80), 2), strict=True):
        seen = route(times) + offset + random.normal(0, 0.02, (len(times), 2))
        models.append(gv.GP(times, seen, SquaredExponential(9, 3), 0.02, prior_mean=seen.mean(0)))
    return gv.extensions.Team(models, OFFSETS, gain=5, coupling=10, adaptive=adaptive)


def roles():
    times = np.linspace(0, 20, 200)
    wanted = route(times)[:, None] + OFFSETS
    errors = [
        float(
            np.sqrt(
                ((half_informed(adaptive).simulate(wanted[0], times) - wanted) ** 2).sum(2).mean()
            )
        )
        for adaptive in (True, False)
    ]
    return {"role_errors": errors, "adaptive_over_constant": errors[0] / errors[1]}


def through_a_passage(place, seed):
    """Six ways from x = 0 to 1 at their own paces, which all pass one narrow gap."""
    random, paths = np.random.default_rng(seed), []
    for _ in range(6):
        along = np.linspace(0, 1, random.integers(80, 160)) ** random.uniform(0.7, 1.4)
        width = 0.003 + 0.05 * (1 - np.exp(-(((along - place) / 0.15) ** 2)))
        wander = random.normal(size=3) @ np.cos(np.outer([0, 2, 4], along)) / 1.5
        paths.append(np.c_[along, 0.2 * np.sin(3 * along) + width * wander])
    return paths


def stiffness():
    rows, phases = [], np.linspace(0, 1, 201)
    for seed, place in enumerate([0.3, 0.5, 0.75]):
        model = gv.extensions.Variability(through_a_passage(place, seed))
        sizes = np.linalg.eigvalsh(model.stiffness(phases, 50, 1000))
        peak = model.mean(phases)[sizes[:, 0].argmax(), 0]
        rows.append(
            {
                "passage": place,
                "stiffest": peak,
                "there": sizes[:, 0].max(),
                "median": np.median(sizes[:, 0]),
            }
        )
    return {
        "stiffness": rows,
        "stiffest_in_passage": all(abs(row["stiffest"] - row["passage"]) < 0.075 for row in rows),
    }


def curves():
    left, sizes = np.linspace(1, 0, 150) ** 1.3, (0.95, 1, 1.05)
    return {
        "wave": [np.c_[4 * left, size * np.sin(6 * left)] for size in sizes],
        "hook": [
            size * left[:, None] ** 0.7 * np.c_[np.cos(4 * left), np.sin(4 * left)]
            for size in sizes
        ],
        "corner": [np.c_[size * np.tanh(4 * left), 2 * left**3] for size in sizes],
    }


def tracking_ratio(paths, starts=12):
    """The mean distance from the demonstrations, along the way, from starts well off them."""
    data, random = KDTree(np.vstack(paths)), np.random.default_rng(1)
    spans = data.maxes - data.mins
    points = random.uniform(data.mins - spans / 5, data.maxes + spans / 5, (400, len(spans)))
    points = points[data.query(points)[0] > 0.1 * spans.max()][:starts]
    began, row = time.perf_counter(), {}
    motions = {"tracking": gv.extensions.track_paths(paths)}
    row["seconds"] = time.perf_counter() - began
    motions["stabilised"] = gv.stabilize(paths)
    for name, motion in motions.items():
        runs = [
            motion.simulate(start, 50 * len(paths[0]), tolerance=0.01 * spans.max())
            for start in points
        ]
        ways = [np.linalg.norm(np.diff(run, axis=0), axis=1) for run in runs]
        distances = [
            np.average(data.query((run[1:] + run[:-1]) / 2)[0], weights=way)
            for run, way in zip(runs, ways, strict=True)
        ]
        row[name] = float(np.mean(distances) / spans.max())
        ends = np.array([run[-1] for run in runs]) - motion.goals[0]
        row[f"{name}_arrives"] = bool((np.linalg.norm(ends, axis=1) <= 0.01 * spans.max()).all())
    return row | {"ratio": row["tracking"] / row["stabilised"]}


def tracking(sets):
    rows = [{"motion": name} | tracking_ratio(paths) for name, paths in sets.items()]
    return {
        "path_tracking": rows,
        "tracking_over_stabilised": float(np.mean([row["ratio"] for row in rows])),
        "tracking_converges": all(row["tracking_arrives"] for row in rows),
    }


def true_spread(states):
    """Of the coefficient: wide below 50 and narrow above."""
    return 0.005 + 0.025 / (1 + np.exp((states - 50) / 6))


def spread_runs(family):
    """In two states, each coefficient is normal about 0.92, or the shares are Dirichlet."""
    random = np.random.default_rng(0)
    states = [random.uniform(20, 120, (300, 2))]
    for _ in range(30):
        states.append(true_step(family, states[-1], random))
    return list(np.stack(states, 1))


def true_step(family, states, random):
    if family == "beta":
        return states * np.minimum(random.normal(0.92, true_spread(states)), 0.999)
    sizes = states.sum(1, keepdims=True)
    draws = random.gamma(np.array([0.5, 0.42, 0.08]) / 4 / true_spread(sizes / 2) ** 2)
    return sizes * draws[:, :2] / draws.sum(1, keepdims=True)


def coefficients(runs):
    rows, points, random = [], np.outer([15, 30, 50, 70, 90], [1.1, 0.9]), np.random.default_rng(1)
    for family in ("beta", "dirichlet"):
        model = gv.extensions.CoefficientModel(spread_runs(family), family)
        truth = np.array(
            [true_step(family, np.tile(x, (20_000, 1)), random).std(0) for x in points]
        )
        ends = [
            model.simulate(start, 300, runs=runs)[:, -1] / max(start)
            for start in ([100, 80], [1e4, 1])
        ]
        learned = model.moments(points)[1]
        row = {
            "family": family,
            "true_std": truth[:, 0].tolist(),
            "learned_std": learned[:, 0].tolist(),
        }
        rows.append(
            row
            | {
                "largest_error": abs(learned / truth - 1).max(),
                "farthest_end": abs(np.array(ends)).max(),
            }
        )
    return {
        "coefficients": rows,
        "spread_error": float(max(row["largest_error"] for row in rows)),
        "coefficient_runs_converge": all(row["farthest_end"] < 1e-6 for row in rows),
    }
