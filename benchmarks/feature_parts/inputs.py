"""Inputs of a usual size for `size` 1."""

import numpy as np

import gpverify as gv

DOMAIN = [(-2.0, 2.0), (-2.5, 2.5)]
PLANT = {"norm": 12, "noise_std": 0.02, "delta": 0.01, "allowance": 1e-4}
TRACKING = {"reference": "sin(t)", "order": 2, "pole": 2, "gain": 5, "start": [0.5, 0]}


def flow(states):
    """A Duffing oscillator that softens, so that its basin ends at two saddles."""
    position, rate = states.T
    return np.c_[rate, -position + 0.4 * position**3 - 0.7 * rate]


def samples(rows, field=flow, domain=DOMAIN, noise=0.02):
    random = np.random.default_rng(rows)
    inputs = random.uniform(*np.transpose(domain), (rows, len(domain)))
    return inputs, field(inputs) + random.normal(0, noise, field(inputs).shape)


def model(size):
    kernels = [gv.kernels.SquaredExponential(30, each) for each in ([20, 6], [2.5, 8])]
    return gv.GP(*samples(300 * size), kernels, 0.02)


def system(size):
    return gv.System(model(size), targets="derivative", domain=DOMAIN)


def rough(size):
    gp = gv.GP(*samples(300 * size), gv.kernels.Matern(30, [6, 12]), 0.02)
    return gv.System(gp, targets="derivative", domain=DOMAIN)


def steps(size):
    rows = samples(300 * size, lambda states: 0.2 * flow(states), noise=0.004)
    gp = gv.GP(*rows, gv.kernels.SquaredExponential(1.2, [2.5, 6]), 0.004)
    return gv.System(gp, targets="delta", domain=DOMAIN)


def driven(size, pace=None):
    """The same oscillator upside down, with a force. With a `pace`, it takes steps."""

    def field(rows):
        return (flow(rows[:, :2]) + np.outer(2 * rows[:, 0] + 2 * rows[:, 2], [0, 1])) * (pace or 1)

    noise, kernel = (
        0.02 * (pace or 1),
        gv.kernels.SquaredExponential(60 * (pace or 1) ** 2, [2.5, 10, 8]),
    )
    gp = gv.GP(*samples(300 * size, field, [*DOMAIN, (-1, 1)], noise), kernel, noise)
    return gv.System(gp, targets="delta" if pace else "derivative", domain=DOMAIN, inputs=["u"])


def sparse(size):
    """Few rows, so that the model's own noise matters."""
    inputs = samples(20 * size)[0] * size**0.5
    gp = gv.GP(inputs, 0 * inputs, gv.kernels.SquaredExponential(1, 1), 0.3)
    return gv.System(gp, targets="next", domain=[(-9, 9)] * 2)


def log(size):
    """Rows of a run's number, the time and the states."""
    states, rows = np.random.default_rng(0).uniform(-1.2, 1.2, (10 * size, 2)), []
    for step in range(30):
        rows.append(np.c_[np.arange(len(states)), np.full(len(states), 0.1 * step), states])
        states = (
            states + 0.1 * flow(states) + np.random.default_rng(step).normal(0, 1e-3, states.shape)
        )
    return np.stack(rows, 1).reshape(-1, 4)


def demonstrations(size):
    left = np.linspace(1, 0, 100 * size)
    return np.array(
        [
            np.c_[3 * left * np.cos(2 * left), s * left * np.sin(5 * left)]
            for s in (0.8, 1, 1.1, 1.3)
        ]
    )


def along_data(size):
    options = {"domain": DOMAIN, "error": gv.bounds.Band(2), "input_limit": 8, "period": 0.002}
    return gv.control.follow_data(model(size), **options)


def _write_problem(text):
    return lambda size, path: path.write_text(text)


def _write_log(size, path):
    np.savetxt(path, log(size), delimiter=",", header="run,time,x,v", comments="")


def _write_levels(inner, outer):
    def write(size, path):
        square = gv.lyapunov.Quadratic([[1.8, 0.5], [0.5, 1.4]])
        gv.verify(system(size), square, inner=inner, outer=outer).certificate.save(path)

    return write


FILES = {
    "model.json": lambda size, path: system(size).save(path),
    "rough.json": lambda size, path: rough(size).save(path),
    "steps.json": lambda size, path: steps(size).save(path),
    "fixed-steps.json": lambda size, path: steps(1).save(path),
    "driven.json": lambda size, path: driven(size).save(path),
    "sparse.json": lambda size, path: sparse(size).save(path),
    "log.csv": _write_log,
    "demonstrations.npy": lambda size, path: np.save(path, demonstrations(size)),
    "verify.toml": _write_problem(
        '[system]\nmodel = "model.json"\n[error]\nkind = "Band"\nbeta = 3\n'
        "[verify]\nlyapunov = [[1.8, 0.5], [0.5, 1.4]]\ninner = 0.05\nouter = 1\n"
    ),
    "wide.cert": _write_levels(0.3, 1),
    "local.cert": _write_levels(0.01, 0.5),
    "plant.cert": lambda size, path: gv.certify(
        system(size), error=gv.bounds.RKHS(**PLANT, kernel_fixed=True)
    ).certificate.save(path),
    "motion.cert": lambda size, path: gv.stabilize(demonstrations(1)).certificate.save(path),
    "along.cert": lambda size, path: along_data(size).certificate.save(path),
    "held.cert": lambda size, path: gv.control.synthesize(
        driven(1), input_limits=1, period=0.01
    ).certificate.save(path),
}
"""How to write each file that a feature needs."""
