"""Many runs of a discrete-time system at once, on its mean or on draws from its posterior."""

from collections.abc import Callable

import numpy as np

from gpverify.arrays import Array
from gpverify.errors import InputError
from gpverify.simulation.draws import Draws
from gpverify.systems import System

Policy = Callable[[int, Array], Array]
"""From the step and the states to the inputs, with a row for each run."""

MOST_STATES = 5 * 10**7
_HELD_ENTRIES = 2**23


def rollouts(
    system: System,
    starts: Array,
    steps: int,
    draws: Callable[[], Draws] | None = None,
    policy: Policy | None = None,
) -> Array:
    """The states, as (runs, 1 + steps, states). `draws` makes the noise for each batch of runs."""
    if starts.size * steps > MOST_STATES:
        raise InputError(f"runs times steps times states is limited to {MOST_STATES}")
    terms = sum(len(each.weights) + steps for each in system.gp.outputs) if draws else 1
    batches = np.array_split(
        starts, min(1 + len(starts) * steps * terms // _HELD_ENTRIES, len(starts))
    )
    return np.vstack([_runs(system, each, steps, draws and draws(), policy) for each in batches])


def _runs(
    system: System, starts: Array, steps: int, draws: Draws | None, policy: Policy | None
) -> Array:
    path = [starts]
    for step in range(steps):
        inputs = policy and policy(step, path[-1])
        with np.errstate(all="ignore"):
            following = path[-1] + system.motion(path[-1], inputs)
        if not (abs(following) < 1e100).all():
            raise InputError(f"at step {step + 1} a run has diverged, or a formula has no value")
        if draws is not None:
            shifts, _ = draws.at(system.features(path[-1], inputs))
            following[:, system.uncertain_axes] += shifts + draws.noise()
        path.append(following)
    return np.stack(path, 1)
