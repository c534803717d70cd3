from . import bounds, control, errors, extensions, kernels, lyapunov, testing
from .api.calls import certify, chain, check, equilibria, load, reach, verify
from .api.certificate import Certificate
from .api.logs import fit_logs
from .api.motion_certificate import Motion
from .api.motions import stabilize
from .api.plans import plan_measurements, ultimate_bound
from .api.result import Result
from .gp import GP
from .importers import import_model
from .systems import System
from .training import fit

__all__ = [
    "GP",
    "Certificate",
    "Motion",
    "Result",
    "System",
    "bounds",
    "certify",
    "chain",
    "check",
    "control",
    "equilibria",
    "errors",
    "extensions",
    "fit",
    "fit_logs",
    "import_model",
    "kernels",
    "load",
    "lyapunov",
    "plan_measurements",
    "reach",
    "stabilize",
    "testing",
    "ultimate_bound",
    "verify",
]
