"""Hypothesis strategies. Each shrinks towards the plainest case."""

import numpy as np
from hypothesis import strategies as st
from numpy.typing import ArrayLike

from gpverify.arithmetic import Boxes
from gpverify.errors import InputError
from gpverify.kernels import AnyKernel, SquaredExponential
from gpverify.systems import System
from gpverify.testing.experiments import (
    ADAPTIVE_DESIGNS,
    FIXED_DESIGNS,
    NOISE_SHAPES,
    Design,
    Noise,
    RKHSFunction,
)
from gpverify.testing.stable_systems import random_system

_UNIT_INTERVAL = ((-1.0, 1.0),)


@st.composite
def kernels(draw: st.DrawFn, domain: ArrayLike = _UNIT_INTERVAL, unit: float = 1.0) -> AnyKernel:
    """Kernels from smooth to rough over the domain, whose std is 1 to 100 times `unit`."""
    radii = Boxes.from_intervals(domain, "the domain").radii[0]
    shares = [draw(st.sampled_from([1, 0.3, 0.1, 0.03, 3])) for _ in radii]
    return SquaredExponential((unit * draw(st.sampled_from([1, 2, 10, 100]))) ** 2, radii * shares)


@st.composite
def rkhs_functions(
    draw: st.DrawFn, kernel: AnyKernel, norm: float, domain: ArrayLike = _UNIT_INTERVAL
) -> RKHSFunction:
    """Functions with exactly this RKHS norm, up to rounding."""
    box = Boxes.from_intervals(domain, "the domain")
    places = st.tuples(*[st.integers(-8, 8)] * box.dimension)
    steps = draw(st.lists(places, min_size=1, max_size=5, unique=True))
    centres = tuple(map(tuple, (box.centres + box.radii * np.array(steps) / 8).tolist()))
    weights = np.array([draw(st.sampled_from([1.0, -1.0, 2.0, -2.0])) for _ in steps])
    scale = norm / RKHSFunction(kernel, centres, tuple(weights)).norm
    return RKHSFunction(kernel, centres, tuple((scale * weights).tolist()))


def designs(domain: ArrayLike = _UNIT_INTERVAL, adaptive: bool = True) -> st.SearchStrategy[Design]:
    """Designs of 1 to 200 rows. With `adaptive`, some depend on the earlier readings."""
    kinds = st.sampled_from(FIXED_DESIGNS + ADAPTIVE_DESIGNS * adaptive)
    intervals = st.just(Boxes.from_intervals(domain, "the domain").intervals())
    return st.builds(
        Design, kinds, st.sampled_from([1, 2, 5, 10, 25, 60, 200]), intervals, st.integers(0, 7)
    )


def noises(size: float, family: str = "gaussian") -> st.SearchStrategy[Noise]:
    """Noise of the family "gaussian", "sub-gaussian" or "bounded". Only the last may be biased."""
    if family not in NOISE_SHAPES:
        raise InputError(f"noise must be one of {list(NOISE_SHAPES)}, not {family!r}")
    return st.builds(Noise, st.sampled_from(NOISE_SHAPES[family]), st.just(size))


def systems(targets: str | None = None, states: int | None = None) -> st.SearchStrategy[System]:
    """Small models of mostly stable systems, in awkward units and with awkward data."""
    return st.integers(0, 2**32).map(
        lambda seed: random_system(np.random.default_rng(seed), targets, states)
    )
