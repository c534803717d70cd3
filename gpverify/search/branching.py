"""The loop that drives a cover until it is complete or a limit is reached."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gpverify.arrays import Array
from gpverify.claims.cover import SHARE, Cover
from gpverify.claims.decrease import Decrease
from gpverify.claims.split_tree import MOST_NODES
from gpverify.claims.workers import Workers
from gpverify.digits import rounded_down, rounded_up

_SUSPECTS = 8
_LEAST_CHILDREN = 24  # for each axis
_ROUND_SECONDS = 0.5, 3.0  # rounds grow with the proof, but stay short beside the time left

Progress = Callable[[float, int], None]
"""Is told the share of the region's radius that is proved, and the number of boxes bounded."""

Review = Callable[[Array, Array], bool]
"""Is shown the most suspicious centres and their risks after each round. False ends the search."""


@dataclass(frozen=True)
class Resources:
    workers: Workers
    deadline: float
    memory: int  # bytes, for pending boxes and the tree
    progress: Progress


@dataclass(frozen=True)
class Stop:
    """Why a search ended early, and what would let it go on."""

    cause: str
    remedy: str


TIME = Stop("the time limit was reached", "Raise the timeout")
MEMORY = Stop("the memory limit was reached", "Raise the memory limit")
SIZE = Stop("the proof reached the largest size that a certificate may have", "Lower the level")
INTERRUPT = Stop("the search was interrupted", "Let it run longer")


def drive(cover: Cover[Decrease], resources: Resources, review: Review) -> Stop | None:
    """Refine from the lowest level of V up, so that an early stop still leaves a region."""
    share, bytes_per_box = SHARE // 4, 16 * cover.root.dimension + 8
    began = time.monotonic()
    try:
        while not cover.is_complete:
            started = time.monotonic()
            if started > resources.deadline:
                return TIME
            if (
                bytes_per_box * sum(map(len, cover.pending)) + 8 * cover.tree.size
                > resources.memory
            ):
                return MEMORY
            if cover.tree.size > MOST_NODES * 0.9:
                return SIZE
            failed, risks = cover.refine(
                resources.workers, share, _LEAST_CHILDREN * cover.root.dimension
            )
            now = time.monotonic()
            allowed = np.clip(
                min((now - began) / 3, (resources.deadline - now) / 10), *_ROUND_SECONDS
            )
            growth = np.clip(allowed / (now - started + 1e-6), 0.5, 2)
            share = min(math.ceil(share * growth), cover.share_of(resources.workers))
            worst = np.argsort(-risks)[:_SUSPECTS]
            if len(worst) and not review(failed.centres[worst], risks[worst]):
                break
            reached = np.clip(cover.lowest_rank / cover.condition.outer, 0, 1) ** 0.5
            resources.progress(float(reached), cover.bounded)
    except KeyboardInterrupt:
        return INTERRUPT
    return None


def settle_for_less(cover: Cover[Decrease], workers: Workers) -> bool:
    """Shrink to levels of six digits that no pending box reaches. False if nothing is left."""
    condition = cover.condition
    floors = [
        np.nextafter(each.min(), -np.inf) for each in workers.map(condition.floors, cover.pending)
    ]
    inner, outer = (
        rounded_up(condition.inner),
        rounded_down(np.min(floors, initial=condition.outer)),
    )
    if not inner < outer:
        return False
    cover.weaken(replace(condition, inner=inner, outer=outer))
    while not cover.is_complete:
        if len(cover.refine(workers, SHARE)[0]):
            return False
    return True
