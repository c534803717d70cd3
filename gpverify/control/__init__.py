"""Controllers that come with their proofs, and what it takes to try them."""

from gpverify.control import examples
from gpverify.control.cancelling import follow_data, stabilize_chain
from gpverify.control.identification import AffineModel, identify
from gpverify.control.margins import admissible_gains, largest_reliability
from gpverify.control.synthesis import synthesize
from gpverify.control.tracking import track, unproved_tracker
from gpverify.runtime.online_gp import OnlineGP
from gpverify.simulation.closed_loop import Run, simulate

__all__ = [
    "AffineModel",
    "OnlineGP",
    "Run",
    "admissible_gains",
    "examples",
    "follow_data",
    "identify",
    "largest_reliability",
    "simulate",
    "stabilize_chain",
    "synthesize",
    "track",
    "unproved_tracker",
]
