"""A model in words."""

import numpy as np

from gpverify.digits import counted, vector
from gpverify.gp.large import span_of
from gpverify.systems import System
from gpverify.systems.system import TARGETS


@np.errstate(all="ignore")
def description_of(system: System, law: object = None) -> dict[str, str]:
    """What a reader needs to know about a system, by topic. `law` is a stored controller."""
    structure = system.structure
    step = "" if system.time_step is None else f", with a time step of {system.time_step:.6g}"
    arguments = "x, u" if structure.inputs else "x"
    topics = {"Dynamics": TARGETS[system.targets].format(f"f({arguments})") + step}
    for axis, (low, high) in enumerate(system.domain.intervals()):
        topics[f"State {axis + 1}"] = f"{structure.label(axis)}, from {low:.6g} to {high:.6g}"
    if structure.inputs:
        labels = map(structure.label, range(system.dimension, len(structure.names)))
        topics["Inputs"] = ", ".join(labels) + (
            "" if structure.controller or law else " (no controller)"
        )
    if equations := structure.equations():
        topics["Formulas"] = "; ".join(equations)
    if getattr(law, "learning", None):
        topics["Unknown"] = "a term in each joint's last state, which the controller learns"
    topics["SHA-256"] = system.digest()
    if system.model is None:
        return topics
    origin = system.gp.origin
    tuning = {True: "its own rows", False: "other rows", None: "unknown data"}[origin.tuned_on_data]
    topics["Origin"] = f"{origin.source}; the hyperparameters come from {tuning}"
    if origin.log is not None:
        topics["Origin"] += f"; the rows come from a {origin.log} log"
    if origin.import_gap is not None:
        topics["Import gap"] = f"{vector(origin.import_gap, 2)}, sampled"
    for index, output in enumerate(system.gp.outputs):
        noise = np.sqrt(output.noise_variances[output.known_rows :].sum() / len(output.inputs))
        rows = f"{counted(len(output.inputs), 'row')}, noise std {noise:.3g}"
        if output.approximation:
            rows = f"{counted(len(output.inputs), 'site')}, approximate"
        if (span := span_of(output)) is not None:
            rows += f", held in {len(span)} {span.__struct_config__.tag}"
        state = system.states[structure.learned[index]]
        topics[f"GP for {state}"] = f"{rows}, {output.kernel}"
    return topics
