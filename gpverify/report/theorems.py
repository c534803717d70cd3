"""For each kind of claim, what the checker establishes and why the statement follows."""

from gpverify.claims.chain import ChainClaim
from gpverify.claims.checker import Proof
from gpverify.claims.covering import CoveringClaim
from gpverify.claims.everywhere import GlobalClaim
from gpverify.claims.held import HeldClaim
from gpverify.claims.motion import MotionClaim
from gpverify.claims.noisy_motion import NoisyMotionClaim
from gpverify.claims.planned import PlannedClaim
from gpverify.claims.region import RegionClaim
from gpverify.claims.tracking import TrackingClaim
from gpverify.claims.tube import TubeClaim
from gpverify.claims.ultimate_bound import UltimateBoundClaim
from gpverify.lyapunov import Quadratic

_FLOW = (
    "Suppose that dV/dt < 0 wherever inner <= V <= outer, for each system that the claim is about, "
    "and that V > outer on the edge of the set that the region is taken in. Then no run leaves the "
    "region. On the compact set between the levels, dV/dt is below a negative number, so each run "
    "reaches V <= inner and stays."
)
_MAP = (
    "Suppose that V(x+) < V(x) wherever inner <= V <= outer, that V(x+) < inner wherever "
    "V <= inner, and that x+ stays in the set that the region is taken in, for each system that "
    "the claim is about. Then no run leaves the region. On the compact set between the levels, V "
    "falls by at least a fixed amount, so each run reaches V <= inner and stays."
)
_STORED = (
    "V and the set that the region is taken in, a union of boxes, are stored in the certificate. "
    "States elsewhere with a low V are no part of the region."
)
_LOCAL = (
    "A box holds exactly one equilibrium, and one quadratic about it decreases for every Jacobian "
    "that the system can have around the target. So a run in the target converges to it."
)
_DRIFT = (
    "If E V(x+) <= (1 - share) V(x) + offset at every state, then E V tends to at most "
    "offset / share, and a lower bound on V turns that into a mean-square distance. With no "
    "offset, V is a supermartingale that tends to zero almost surely."
)
_PLANT = (
    "Under the assumptions, the plant lies in the band wherever the proof uses it. The checker "
    "recomputes the band from the data."
)
_OWN: dict[type, tuple[list[str], str]] = {
    RegionClaim: ([], "region_of_attraction"),
    ChainClaim: (
        ["That is shown for two functions V, and the first target lies in the second region."],
        "large_regions",
    ),
    GlobalClaim: (
        [
            "If V is positive definite and radially unbounded, and its change is negative "
            "definite, then every run converges to V's minimum. Exact identities with sums of "
            "squares show these conditions."
        ],
        "large_regions",
    ),
    MotionClaim: (
        [
            "V is at least a positive multiple of the squared distance from the goal. A guard "
            "accepts a step only if V(x+) <= (1 - rate) V(x), in exact rationals. So V and the "
            "distance fall geometrically, whatever proposes the steps."
        ],
        "motions_and_noise",
    ),
    NoisyMotionClaim: ([_DRIFT], "motions_and_noise"),
    UltimateBoundClaim: ([_DRIFT], "motions_and_noise"),
    CoveringClaim: (
        [
            "An exact measurement bounds the variance around it. The points cover every state at "
            "which the variances could sum to the squared distance from c. So that squared "
            "distance falls in expectation at every other state than c."
        ],
        "motions_and_noise",
    ),
    PlannedClaim: (
        [
            "A posterior's variance does not depend on the measured values. So the checker adds "
            "the planned rows, keeps the mean, and checks the claim for that model."
        ],
        "motions_and_noise",
    ),
    HeldClaim: (
        [
            "The conditions are checked from every state of the region, with the law's input held "
            "and off by its stated error, on an enclosure of all that can happen before the next "
            "sample."
        ],
        "held_loops",
    ),
    TubeClaim: (
        [
            "Each system that the claim is about is shown to map the start into the first "
            "ellipsoid, and each ellipsoid into the next. An ellipsoid is convex, so the corners "
            "of the band are its worst cases. The claim follows by induction."
        ],
        "tubes",
    ),
    TrackingClaim: (
        [
            "The tracking error is the response of a stable linear filter to one disturbance: all "
            "that the law does not cancel. Suppose a bound on it. The filter's L1 gains then give "
            "a tube, and within the tube the disturbance is shown to stay strictly below that "
            "bound. So there is no first time at which the bound fails."
        ],
        "tracking",
    ),
}


def theorem_for(proof: Proof) -> list[str]:
    claim = proof.claim
    own, derivation = _OWN[type(claim)]
    inner = claim.then if isinstance(claim, PlannedClaim) else claim
    before, last = [], proof.regions[-1] if proof.regions else inner
    if isinstance(inner, RegionClaim | ChainClaim | HeldClaim):
        before.append(_MAP if proof.system.is_discrete else _FLOW)
    elif inner is not claim:
        before.append(_DRIFT)
    is_stored = any(not isinstance(each.lyapunov, Quadratic) for each in proof.regions)
    before += [_STORED] * is_stored
    after = [_LOCAL] * (isinstance(last, RegionClaim) and last.convergence is not None)
    after += [_PLANT] * (proof.subject == "plant" and not isinstance(claim, TrackingClaim))
    source = f"The derivation is proofs_checks/{derivation}.py, in gpverify's repository."
    return [*before, *own, *after, source]
