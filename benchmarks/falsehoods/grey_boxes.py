"""Random pendula with known physics, a learned residual and a saturated controller."""

import numpy as np

import gpverify as gv


def grey_box(random):
    gravity, limit = random.uniform(1, 3), random.uniform(0.3, 0.8)
    targets = str(random.choice(["derivative", "delta"]))
    pace = 1.0 if targets == "derivative" else 0.1
    states = random.uniform(-2, 2, (25, 2))
    rows = np.column_stack([np.sin(states[:, 0]), np.cos(states[:, 0]), states[:, 1]])
    residual = pace * (
        0.2 * rows[:, 0] * rows[:, 1] - 0.2 * rows[:, 2] + random.normal(0, 0.003, 25)
    )
    gp = gv.GP(rows, residual, gv.kernels.SquaredExponential(pace**2, 3), 0.003 * pace)
    friction = random.choice(
        ["tanh(rate)", "atan(2 * rate)", "rate * abs(rate)", "rate / sqrt(1 + rate^2)"]
    )
    system = gv.System(
        gp,
        targets=targets,
        domain=[(-2, 2), (-4, 4)],
        states=["angle", "rate"],
        inputs=["torque"],
        known=[f"{pace} * rate", f"{pace} * {gravity} * (sin(angle) + torque - 0.1 * {friction})"],
        features=["sin(angle)", "cos(angle)", "rate"],
        learned=["rate"],
    )
    return system.with_controller([random.uniform(2, 4), random.uniform(1, 2)], input_limits=limit)
