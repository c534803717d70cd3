"""Whether a certificate is about a given model."""

from gpverify import files
from gpverify.claims.checker import Proof
from gpverify.claims.outcome import Failure
from gpverify.expressions import Formula
from gpverify.gp import GP
from gpverify.gp.stored import StoredGP
from gpverify.runtime import FeedbackLaw, TrackingLaw
from gpverify.systems import System


def other_model(proof: Proof, model: System) -> Failure | None:
    """The dynamics, the names and any controller of the model must be the certificate's.

    The certificate may close a loop that the model leaves open.
    """
    own, given = proof.system.structure, model.structure
    if proof.system.digest() != model.digest():
        if _is_drift_of(proof, model):
            return None
        fault = "its data, kernels or formulas differ"
    elif own.names != given.names:
        fault = f"it names its variables {list(own.names)}, not {list(given.names)}"
    elif given.controller not in (None, own.controller):
        fault = "its controller differs"
    else:
        return None
    return Failure("model", f"The certificate is about another model: {fault}.")


def _is_drift_of(proof: Proof, model: System) -> bool:
    """Whether the claim is about f(x) + g(x) u, with a plain model's last outputs as f."""
    system, own = proof.system, proof.system.structure
    if not (
        isinstance(proof.controller, FeedbackLaw | TrackingLaw)
        and system.model is not None
        and own.known is not None
        and model.structure.is_black_box
        and model.targets == system.targets == "derivative"
        and (model.dimension, own.features) == (system.dimension, model.structure.features)
        and own.learned == model.structure.learned[-len(own.learned) :]
    ):
        return False
    drift = GP.from_outputs(model.gp.outputs[-len(own.learned) :], system.gp.origin)
    return files.digest(StoredGP.of(drift)) == files.digest(StoredGP.of(system.gp)) and all(
        _vanishes(own.known[axis], system.dimension) for axis in own.learned
    )


def _vanishes(formula: Formula, states: int) -> bool:
    """Whether it is plainly zero when the inputs are."""
    parts = [_vanishes(each, states) for each in formula.args]
    if formula.op in ("sum", "product"):
        return all(parts) if formula.op == "sum" else any(parts)
    return formula == Formula.number(0.0) or (formula.op == "variable" and formula.index >= states)
