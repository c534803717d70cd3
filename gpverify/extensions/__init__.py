"""Further methods on GP models. Each says what, if anything, the checker has confirmed."""

from gpverify.extensions.coefficients import CoefficientModel
from gpverify.extensions.cooperation import Team
from gpverify.extensions.moments import matched_moments
from gpverify.extensions.path_tracking import track_paths
from gpverify.extensions.readings import Simulation, simulate
from gpverify.extensions.scenario_control import ScenarioBound, ScenarioPlan, plan_scenarios
from gpverify.extensions.variability import Variability

__all__ = [
    "CoefficientModel",
    "ScenarioBound",
    "ScenarioPlan",
    "Simulation",
    "Team",
    "Variability",
    "matched_moments",
    "plan_scenarios",
    "simulate",
    "track_paths",
]
