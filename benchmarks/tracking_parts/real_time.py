"""The arm's control step and update with 800 rows a joint, and the posterior after a long run."""

import time
import warnings

import numpy as np

import gpverify as gv
from gpverify.control.examples import arm

KERNELS = [
    gv.kernels.SquaredExponential(39, np.sqrt([0.8, 4.9, 13, 11])),
    gv.kernels.SquaredExponential(80, np.sqrt([13, 3913, 26, 2.5])),
]
ROWS = 800


def timings(steps):
    controller = gv.control.track(
        KERNELS,
        reference=["pi/6*cos(t/2)", "pi/6*cos(t)"],
        order=2,
        gain=[4, 3],
        pole=10,
        dead_band=0.1,
        error=gv.bounds.Band([29, 21]),
        g=arm.g,
        domain=[(-3, 3)] * 4,
        start=[0.5, 0.5, 0, 0],
        period=1e-3,
        budget=ROWS,
    ).certificate.controller
    random, updates, durations = np.random.default_rng(0), [], []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gv.errors.AssumptionWarning)  # these states are no run
        for state in random.uniform(-0.7, 0.7, (ROWS + steps // 5, 4)):
            reading, started = arm.f(state), time.perf_counter()
            controller.observe(state, reading)
            updates.append(time.perf_counter() - started)
        for step, state in enumerate(random.uniform(-0.7, 0.7, (steps, 4))):
            started = time.perf_counter()
            controller.triggered(state, step / 1000)
            controller(state, step / 1000)
            durations.append(time.perf_counter() - started)
    return {
        "rows": min(map(len, controller.models)),
        "step_ms_p99": 1e3 * np.percentile(durations, 99),
        "update_ms_p99": 1e3 * np.percentile(updates[ROWS:], 99),
    }


def drift(updates, rows):
    """The largest gaps from a fresh posterior, over the prior's standard deviation."""
    random, kernel = np.random.default_rng(1), KERNELS[0]
    model = gv.control.OnlineGP(kernel, 4, 0.01)
    for index in range(updates):
        if len(model) == rows:
            model.remove(int(random.integers(rows // 2, rows)) if index % 2 else 0)
        state = random.uniform(-1, 1, 4)
        model.add(state, np.sin(state.sum()) + random.normal(0, 0.01))
    points = random.uniform(-1.2, 1.2, (200, 4))
    fresh = np.hstack(gv.GP(model.inputs, model.targets, kernel, 0.01).predict(points))
    gap = abs(np.array([model.predict(point) for point in points]) - fresh).max()
    return {"updates": updates, "posterior_gap": float(gap / np.sqrt(kernel.variance))}
