"""Many runs of a discrete-time system at once, on its mean or on draws from its posterior."""

from collections.abc import Callable

import numpy as np

from gpverify.arrays import Array
from gpverify.errors import InputError
from gpverify.simulation.draws import Draws
from gpverify.systems import System
from gpverify.threads import one_blas_thread

Policy = Callable[[int, Array], Array]
"""From the step and the states to the inputs, with a row for each run."""

MOST_STATES = 5 * 10**7
_HELD_ENTRIES, _FAR = 2**23, 1e50


def rollouts(
    system: System,
    starts: Array,
    steps: int,
    draws: Callable[[], Draws] | None = None,
    policy: Policy | None = None,
    may_diverge: bool = False,
) -> Array:
    """The states, as (runs, 1 + steps, states). `draws` makes the noise for each batch of runs.

    With `may_diverge`, a run that has no next state is put far outside the domain.
    """
    if starts.size * steps > MOST_STATES:
        raise InputError(f"runs times steps times states is limited to {MOST_STATES}")

    def runs_from(states: Array) -> Array:
        path, noise = [states], draws and draws()
        for step in range(steps):
            inputs = policy and policy(step, path[-1])
            with np.errstate(all="ignore"):
                following = path[-1] + system.motion(path[-1], inputs)
                features = np.nan_to_num(system.features(path[-1], inputs)).clip(-_FAR, _FAR)
            if noise is not None:
                following[:, system.uncertain_axes] += noise.at(features)[0] + noise.noise()
            if (is_lost := ~(abs(following) < _FAR).all(1)).any() and not may_diverge:
                raise InputError(
                    f"at step {step + 1} a run has diverged, or a formula has no value"
                )
            following[is_lost] = _FAR
            path.append(following)
        return np.stack(path, 1)

    terms = sum(len(each.weights) + steps for each in system.gp.outputs) if draws else 1
    count = min(1 + len(starts) * steps * terms // _HELD_ENTRIES, len(starts))
    with one_blas_thread():
        return np.vstack(list(map(runs_from, np.array_split(starts, count))))
