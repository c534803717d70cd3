"""Models of known functions, an independent simulator, and edits to certificates."""

import numpy as np
from scipy.integrate import solve_ivp

import gpverify as gv

LINEARISATION = ("--lyapunov", "linearisation")  # the quickest V, on the command line


def learned(
    field, states=1, targets="derivative", reach=2.0, lengthscale=1.5, rows=None, noise=1e-3
):
    """A model of `field` on [-reach, reach]^states, from exact values on a grid."""
    side = np.linspace(-reach, reach, rows or {1: 41, 2: 11, 3: 6}[states])
    inputs = np.stack(np.meshgrid(*[side] * states), -1).reshape(-1, states)
    gp = gv.GP(inputs, field(inputs), gv.kernels.SquaredExponential(4, lengthscale), noise)
    return gv.System(gp, targets=targets, domain=[(-reach, reach)] * states)


def on_level(lyapunov, level, count=40):
    directions = np.random.default_rng(0).normal(size=(count, lyapunov.dimension))
    offsets = directions / np.sqrt((directions @ lyapunov.P * directions).sum(1))[:, None]
    return lyapunov.minimum + np.sqrt(level) * offsets


def simulate(motion, starts, is_discrete, horizon):
    """States over time, as (times, starts, states)."""
    if is_discrete:
        path = [starts]
        for _ in range(horizon):
            path.append(path[-1] + motion(path[-1]))
        return np.array(path)
    flow = solve_ivp(
        lambda _, flat: motion(flat.reshape(starts.shape)).ravel(),
        (0, horizon),
        starts.ravel(),
        rtol=1e-7,
        atol=1e-8,
    )
    return flow.y.T.reshape(-1, *starts.shape)


def setting(*path):
    """An edit that replaces the value at `path` with the last argument, or with its result."""
    *keys, last, new = path

    def change(document):
        for key in keys:
            document = document[key]
        document[last] = new(document[last]) if callable(new) else new

    return change


def times(factor):
    return lambda values: (np.array(values) * factor).tolist()


def assert_certified(gp):
    """A model of two inputs, as a small part of stable dynamics, about its mean and a band."""
    known, learned = ["-20 * x1", "-20 * x2"], ["x1", "x2"][: len(gp.outputs)]
    system = gv.System(gp, targets="derivative", domain=[(-1, 1)] * 2, known=known, learned=learned)
    assert gv.certify(system, lyapunov="linearisation").certificate.claim.convergence is not None
    band = gv.bounds.Band(2, gp.import_gap)
    assert (
        gv.verify(system, gv.lyapunov.Quadratic(np.eye(2)), inner=0.3, outer=1, error=band).verdict
        == "proved"
    )
