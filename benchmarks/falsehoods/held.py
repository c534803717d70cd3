"""Held loops of one state, dx = a x + u + w with u = clip(-k x), whose truth has a closed form."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

import gpverify as gv
from benchmarks.falsehoods import Saved, Trial
from benchmarks.falsehoods.evidence import refined
from gpverify.api.result import Result
from gpverify.arithmetic import FloatBall
from gpverify.claims.assumptions import Assumptions
from gpverify.claims.case import Case
from gpverify.claims.checker import conclude_held
from gpverify.claims.held import HeldClaim, HeldEvidence
from gpverify.claims.held_conditions import FilterMargin, HeldDecrease
from gpverify.claims.region import RegionClaim
from gpverify.claims.workers import started
from gpverify.expressions import Formula
from gpverify.runtime.feedback_law import FILTER_ROOM, FeedbackLaw
from gpverify.search.finding import Finding

ROUNDS = 5  # of refinement, which is enough for the true claims
NOISE = 0.1


@dataclass(frozen=True)
class Offer:
    """V = x^2, and the levels are given as radii. Without a period, time is discrete."""

    growth: float
    gain: float
    limit: float
    period: float | None
    beta: float  # of a model with one row, 0 at 0, so that its mean is zero
    disturbance: float
    input_error: float
    inner: float = 0.0
    outer: float = 0.0
    largest_norm: float | None = None
    filter_margin: float | None = None

    def width(self, x):
        """The largest w. It is least at 0."""
        sigma = math.sqrt(1 - math.exp(-((x / 10) ** 2)) / (1 + NOISE))
        return self.beta * sigma + self.disturbance + self.input_error

    def push(self, x):
        """The fastest motion outwards. Where it is zero, a system in the band rests for ever."""
        return self.growth * x - min(self.gain * x, self.limit) + self.width(x)

    def step(self):
        """The factors of x, and of a constant u + w, in the next sample."""
        if self.period is None:
            return 1 + self.growth, 1.0
        return math.exp(self.growth * self.period), math.expm1(
            self.growth * self.period
        ) / self.growth

    def overshoot(self, width):
        """How far the loop lands beyond the target's other end, from one end."""
        own, pushed = self.step()
        braking = min(self.gain * self.inner, self.limit) + width
        return pushed * braking - own * self.inner - self.inner

    def needed_margin(self):
        """With any less, the filter passes an input that takes the state to the region's edge."""
        (own, pushed), level = self.step(), self.outer**2 * (1 - FILTER_ROOM)
        start = (self.outer - pushed * (self.limit + self.width(0))) / own
        if self.period is None:
            return level - (own * start + self.limit) ** 2
        return (level - start**2) / self.period - 2 * start * (self.growth * start + self.limit)

    def result(self):
        kernel = gv.kernels.SquaredExponential(1, 10)
        system = gv.System(
            gv.GP([[0.0]], [[0.0]], kernel, NOISE**0.5),
            targets="delta" if self.period is None else "derivative",
            domain=[(-20, 20)],
            states=["x"],
            inputs=["u"],
            known=[f"{self.growth} * x + u"],
            features=["x"],
        )
        square, level = gv.lyapunov.Quadratic(np.eye(1)), self.outer**2
        band, box = gv.bounds.Band(self.beta, self.disturbance), 1.01 * self.outer
        region = RegionClaim(band, square, self.inner**2, level, 0.0, ((-box, box),))
        law = FeedbackLaw(
            (Formula.number(-self.gain) * Formula.variable(0),),
            square,
            level,
            ((-self.limit, self.limit),),
            self.period,
            self.largest_norm,
            self.filter_margin,
        )
        return offered(system, HeldClaim(region, (self.input_error,)), law, ROUNDS)


def offered(system, claim, law, rounds):
    """From boxes that are cut for this very claim."""
    case, region = Case(system, Assumptions(), HeldEvidence(law.level, ""), law), claim.region
    with FloatBall.active(), started(1) as workers:
        loop, margins = claim.loop(case, FloatBall), None
        cover = refined(HeldDecrease(loop, law.level, region.inner), loop.root, rounds)
        if law.filter_margin is not None:
            condition = FilterMargin(loop, law.level, law.filter_margin)
            margins = refined(condition, condition.root, rounds)
        return Result.of(Finding(conclude_held(claim, case, cover, margins, workers)))


def trials(random, folder):
    """One loop in each kind of time."""
    for name, period in (("held", random.uniform(0.005, 0.02)), ("held in steps", None)):
        growth = round(random.uniform(0.15, 0.3), 3)
        loop = Offer(
            growth,
            gain=growth + random.uniform(0.5, 0.9),
            limit=random.uniform(0.9, 1.3),
            period=period,
            beta=float(random.choice([0, 0.1])),
            disturbance=random.uniform(0.02, 0.05),
            input_error=random.uniform(0.005, 0.02),
        )
        for kind, is_true, verdict in _trials_of(loop, random, folder):
            yield Trial(f"{name}: {kind}", is_true, verdict)


def _trials_of(loop, random, folder):
    def past():
        return 1 + 10 ** random.uniform(-9, -2)

    corner = loop.limit / loop.gain
    nearest, farthest = brentq(loop.push, 0, corner), brentq(loop.push, corner, 19)
    true = replace(loop, inner=1.5 * nearest, outer=0.97 * farthest, largest_norm=1.5 * loop.limit)
    margin = true.needed_margin()
    result = replace(true, filter_margin=4 * margin).result()
    yield "near the truth", True, result.verdict

    error = true.input_error - true.push(true.inner) * past()
    false = {
        "outer level": {"outer": farthest * past()},
        "inner level": {"inner": nearest / past()},
        "input error": {"input_error": error},
        "norm": {"outer": 0.9 * corner, "largest_norm": 0.9 * loop.limit / past()},
        "filter margin": {"filter_margin": margin / past()},
    }
    name = "gain" if loop.period is None else "period"
    for kind, width in ((f"unstable {name}", 0), (f"overshooting {name}", loop.width(0))):
        edge = brentq(lambda v, w=width: replace(true, **{name: v}).overshoot(w), 1e-3, 30)
        false[kind] = {name: edge * past()}
    for kind, changes in false.items():
        yield kind, False, replace(true, **changes).result().verdict
    if result.certificate is None:
        return

    saved = Saved(result.certificate, folder)
    yield "check of a fresh certificate", True, saved.verdict()
    yield "edited inner level", False, saved.verdict("claim", "region", inner=nearest**2 / past())
    yield "edited input error", False, saved.verdict("claim", input_error=[error])
    yield "edited norm", False, saved.verdict("controller", largest_norm=loop.limit / past())
    yield "edited margin", False, saved.verdict("controller", filter_margin=margin / past())
    if loop.period:
        yield "edited period", False, saved.verdict("controller", **false["overshooting period"])
