"""Loaded controllers on random plants of known norm, and the worst that a disturbance can do."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.linalg import expm

import gpverify as gv


def plant_of(kernel, states, norm, random):
    sites, weights = random.uniform(-2, 2, (20, states)), random.normal(size=20)
    weights *= norm / np.sqrt(weights @ kernel(sites, sites) @ weights) * (1 - 1e-9)
    return lambda state: kernel(state[None], sites) @ weights


def worst_case(order, gain, pole, period, size):
    """For each error, the most that the sampled loop reaches under a disturbance of that size."""
    feedback = np.poly([-gain, *[-pole] * (order - 1)])[:0:-1]
    held = expm(np.eye(order + 1, k=1) * period)
    closed, state = (
        held[:order, :order] - np.outer(held[:order, order], feedback),
        held[:order, order],
    )
    total = np.zeros(order)
    for _ in range(int(15 / min(gain, pole) / period)):
        total, state = total + abs(state), closed @ state
    return size * total


def trial(index, folder):
    random = np.random.default_rng([7, index])
    order, norm, noise = (
        int(random.integers(1, 4)),
        random.uniform(1, 5),
        10 ** random.uniform(-4, -2),
    )
    sizes = random.uniform(0.5, 3), random.uniform(0.7, 2.5, order)
    kernel = [gv.kernels.SquaredExponential(*sizes), gv.kernels.Matern(*sizes, 2.5)][index % 2]
    gain, pole, dead_band = random.uniform(3, 8), random.uniform(1.5, 4), random.uniform(0.05, 0.3)
    waves = random.uniform([0.2, 0.3, 0], [0.8, 1.5, 6], (2, 3)).round(2)
    is_noisy, start = index % 3 == 0, random.uniform(-1, 1, order)
    result = gv.control.track(
        kernel,
        reference=" + ".join(f"{size}*sin({rate}*t + {phase})" for size, rate, phase in waves),
        order=order,
        gain=gain,
        pole=pole,
        dead_band=dead_band,
        error=gv.bounds.RKHS(norm, noise, 0.01) if is_noisy else gv.bounds.NoiseFree(norm),
        domain=[(-50, 50)] * order,
        start=start,
        period=1e-3,
        g="1 + cos(x1)/3" if index % 4 == 0 else None,
        trigger="measured" if index % 5 == 0 else "event",
        budget=int(random.choice([1, 10, 800])),
    )
    if result.certificate is None:
        return None
    result.certificate.save(folder / "trial.cert")
    certificate = gv.load(folder / "trial.cert")
    plant = plant_of(kernel, order, norm, random)
    run = gv.control.simulate(
        certificate.controller, plant, start, 6, noise_std=noise * is_noisy, seed=index
    )
    (low, high), gap = certificate.tube(run.times), np.diff(run.events).min(initial=np.inf)
    return {
        "leaves_tube": not ((low <= run.errors) & (run.errors <= high)).all(),
        "too_close": gap < certificate.min_inter_event_time,
        "too_large": abs(run.inputs).max() > certificate.largest_input[0],
        "alarms": len(run.alarms),
        "is_noisy": is_noisy,
        "error_over_bound": (abs(run.errors[-1000:]).max(0) / certificate.tracking_bound).max(),
        "dwell_over_gap": certificate.min_inter_event_time / gap,
        "over_worst": (
            certificate.tracking_bound / worst_case(order, gain, pole, 1e-3, gain * dead_band)
        ).max(),
    }


def campaign(count):
    with tempfile.TemporaryDirectory() as folder:
        tried = [trial(index, Path(folder)) for index in range(count)]
    rows = list(filter(None, tried))
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}

    def spread(values):
        return {"median": float(np.median(values)), "largest": float(values.max())}

    return {
        "plants": len(rows),
        "not_proved": count - len(rows),
        "tube_violations": int(columns["leaves_tube"].sum()),
        "inter_event_violations": int(columns["too_close"].sum()),
        "input_violations": int(columns["too_large"].sum()),
        "alarms": int(columns["alarms"].sum()),
        "error_over_bound": spread(columns["error_over_bound"]),
        "certified_over_shortest_gap": spread(columns["dwell_over_gap"]),
        "bound_over_worst_case": spread(columns["over_worst"]),
        "without_noise": spread(columns["over_worst"][~columns["is_noisy"]]),
        "with_random_noise": spread(columns["over_worst"][columns["is_noisy"]]),
    }
