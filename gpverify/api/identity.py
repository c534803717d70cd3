"""Whether a certificate is about a given model."""

import numpy as np

from gpverify import files
from gpverify.claims.checker import Proof
from gpverify.claims.outcome import Failure
from gpverify.errors import InputError
from gpverify.expressions import Formula
from gpverify.gp import GP
from gpverify.gp.stored import StoredGP
from gpverify.runtime import FeedbackLaw, TrackingLaw
from gpverify.systems import System

_CHAIN_ERROR = 0.05  # of a state's root-mean-square size, beyond the noise


def other_model(proof: Proof, model: System) -> Failure | None:
    """The dynamics, the names and any controller of the model must be the certificate's.

    The certificate may close a loop that the model leaves open.
    """
    own, given = proof.system.structure, model.structure
    if proof.system.digest() != model.digest() and not _is_drift_of(proof, model):
        fault = "its data, kernels or formulas differ"
    elif own.states != given.states or given.inputs not in ((), own.inputs):
        fault = f"it names its variables {list(own.names)}, not {list(given.names)}"
    elif given.controller not in (None, own.controller):
        fault = "its controller differs"
    else:
        return None
    return Failure("model", f"The certificate is about another model: {fault}.")


def last_outputs(system: System, count: int) -> GP:
    """The f of `count` joints, from a plain model of dx/dt whose other outputs only integrate."""
    structure = system.structure
    if system.targets != "derivative" or structure.inputs or not structure.is_black_box:
        raise InputError("this needs a plain model of dx/dt, with no inputs")
    for axis, output in enumerate(system.gp.outputs[:-count]):
        rates = output.inputs[:, axis + count]
        error = np.mean((output.mean(output.inputs) - rates) ** 2)
        if error > _CHAIN_ERROR**2 * np.mean(rates**2) + output.noise_variances.mean():
            state, rate = system.states[axis], system.states[axis + count]
            raise InputError(
                f"this method takes {rate} to be the rate of {state}, but in the model it is not"
            )
    return GP.from_outputs(system.gp.outputs[-count:], system.gp.origin)


def _is_drift_of(proof: Proof, model: System) -> bool:
    """Whether the claim is about integrators that f(x) + g(x) u drives, with the model's f."""
    system, own = proof.system, proof.system.structure
    count, size = len(own.learned), system.dimension
    if not (
        isinstance(proof.controller, FeedbackLaw | TrackingLaw)
        and system.targets == "derivative"
        and own.known is not None
        and own.features == model.structure.features
        and count
        and own.learned == tuple(range(size - count, size))
        and own.known[:-count] == tuple(map(Formula.variable, range(count, size)))
        and all(_vanishes(each, size) for each in own.known[-count:])
    ):
        return False
    try:
        drift = GP.from_outputs(last_outputs(model, count).outputs, system.gp.origin)
    except InputError:
        return False
    return files.digest(StoredGP.of(drift)) == files.digest(StoredGP.of(system.gp))


def _vanishes(formula: Formula, states: int) -> bool:
    """Whether it is plainly zero when the inputs are."""
    parts = [_vanishes(each, states) for each in formula.args]
    if formula.op in ("sum", "product"):
        return all(parts) if formula.op == "sum" else any(parts)
    return formula == Formula.number(0.0) or (formula.op == "variable" and formula.index >= states)
