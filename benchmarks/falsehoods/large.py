"""The methods for many rows and many states, on models that the oracle can still solve.

Their spans are coarse on purpose, so that a remainder that is left out would show.
"""

import numpy as np

import gpverify as gv
from benchmarks.falsehoods import plants, regions
from gpverify.arithmetic import FloatBall, Monomials
from gpverify.gp.large import LargePosterior
from gpverify.gp.spans import FeatureSpan, SiteSpan
from gpverify.gp.streamed_sums import sums_of
from gpverify.testing.stable_systems import random_system


def trials(random, folder):
    yield from plant_trials(random, folder)
    system = random_system(random, states=int(random.integers(1, 3)))
    coarse = gv.System(
        in_spans(system.gp, random), targets=system.targets, domain=system.domain.intervals()
    )
    yield from _named("span", regions.trials(random, folder, coarse))
    yield from _named("four states", regions.trials(random, folder, _four_states(random)))


def plant_trials(random, folder):
    return _named("span", plants.trials(random, folder, lambda gp: in_spans(gp, random)))


def in_spans(gp, random):
    """Each as coarse as chance makes it, but close enough for a file to hold it."""

    def close(output):
        with FloatBall.active():
            tries = (in_span(output, random) for _ in range(20))
            return next((t for t in tries if sums_of(t, FloatBall).mean_error[1] < 100), output)

    return gv.GP.from_outputs(list(map(close, gp.outputs)), gp.origin)


def in_span(output, random):
    """The same data and prior, with a mean in some of the rows or in features of a low degree."""
    rows, dimension = output.inputs.shape
    kernel = output.kernel
    if (
        type(kernel).__name__ == "SquaredExponential"
        and not kernel.active_dims
        and random.random() < 0.6
    ):
        exponents = Monomials.up_to(dimension, int(random.integers(6, 15))).position
        span = FeatureSpan(tuple(output.inputs.mean(0).tolist()), tuple(exponents))
    else:
        span = SiteSpan(
            tuple(random.permutation(rows)[: random.integers(rows // 2, rows)].tolist())
        )
    priors = output.prior_mean, output.prior_slopes
    parts = output.inputs, output.targets, kernel, output.noise_variances, *priors
    return LargePosterior(*parts, span=span, known_rows=output.known_rows)


def _four_states(random):
    """Known dynamics, since the bounds in question are on V's change and not on the model."""
    skew, names = random.normal(size=(4, 4)), ["a", "b", "c", "d"]
    linear = (skew - skew.T) / 2 - np.diag(random.uniform(0.6, 1.5, 4))
    known = [
        " + ".join(f"({rate:.3f})*{name}" for rate, name in zip(row, names, strict=True))
        + f" + {random.uniform(0.5, 1.5):.3f}*sin({names[axis - 1]})*{names[axis]}"
        for axis, row in enumerate(linear)
    ]
    is_discrete = random.random() < 0.3
    return gv.System(
        known=[f"0.2*({each})" for each in known] if is_discrete else known,
        states=names,
        targets="delta" if is_discrete else "derivative",
        domain=[(-6, 6)] * 4,
    )


def _named(name, tried):
    return (trial._replace(kind=f"{name}: {trial.kind}") for trial in tried)
