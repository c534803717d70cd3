"""The statement of a proof: what is proved, what is assumed, and what is merely sampled."""

from dataclasses import dataclass

import numpy as np

from gpverify.arithmetic import FloatBall
from gpverify.arithmetic.float_ball import LIBRARY_ULPS
from gpverify.bounds.norm_bound import NormBound
from gpverify.claims.checker import Proof
from gpverify.claims.everywhere import GlobalEvidence
from gpverify.digits import each, rounded_up, vector
from gpverify.gp.large import span_of
from gpverify.gp.streamed_sums import sums_of
from gpverify.search.margins import Margins
from gpverify.search.plants import largest_norm
from gpverify.systems import System

FLOATS = (
    "IEEE 754 arithmetic, classical matrix products, and NumPy's elementary functions within "
    f"{LIBRARY_ULPS} units in the last place."
)


@dataclass(frozen=True)
class Statement:
    proved: list[str]
    assumed: list[str]
    sampled: list[str]
    sigma_at_equilibrium: list[float] | None
    largest_beta: (
        float | None
    )  # sampled: the widest band for which some level of V is still a region

    def sections(self) -> dict[str, list[str]]:
        titled = {
            "Proved": self.proved,
            "Assumed": self.assumed,
            "Sampled, not proved": self.sampled,
        }
        return {title: sentences for title, sentences in titled.items() if sentences}

    def __str__(self) -> str:
        return "\n".join(
            "\n  - ".join([f"{title}:", *sentences]) for title, sentences in self.sections().items()
        )


@np.errstate(all="ignore")  # what is sampled in plain floats may overflow
def statement_of(proof: Proof, remarks: list[str]) -> Statement:
    """`remarks` are what the search has sampled."""
    system, plant, proved = proof.system, proof.assumptions.plant, proof.statement()
    assumed, spans = proof.claim.assumed(proof), _span_sentences(system)
    if proof.arithmetic is FloatBall and not isinstance(proof.evidence, GlobalEvidence | None):
        assumed.append(f"{FLOATS} A check with --exact does without the last two.")
    elif spans:
        assumed.append(f"For the distance from the exact posterior mean alone: {FLOATS}")
    proved += spans
    if system.model is None or not proof.regions:
        return Statement(proved, assumed, remarks, None, None)
    claim = proof.regions[0]
    box = system.model_inputs(claim.root()).intervals()
    if plant is not None and claim.band is not None and np.isfinite(box).all():
        widths = claim.band.largest_width(system.gp, box, most_boxes=2000)
        how = "" if proof.arithmetic is FloatBall else ", bounded in float64,"
        proved.append(
            f"Over the region's bounding box, the band's half-width{how} is at most "
            f"{each([rounded_up(width, 3) for width in widths])}."
        )

    place, centre = "the centre of V", claim.lyapunov.minimum
    if claim.equilibrium is not None:
        place, centre = "the equilibrium", claim.equilibrium_box().centres[0]
    sigma, margins = system.std(centre[None])[0, system.uncertain_axes], Margins(system, claim)
    betas = margins.largest_betas()
    sampled = [
        *remarks,
        f"At {place}, the model's standard deviation sigma is {vector(sigma, 3)}.",
        f"The widest band, in multiples beta of sigma, that the whole region survives is "
        f"about {betas[0]:.3g}. "
        f"Some level of V inside it survives up to about beta = {betas.max():.3g}.",
    ]
    if isinstance(plant, NormBound):
        norms = largest_norm(system, plant, margins.leaves_a_region, steps=7)
        if norms is not None:
            sampled.append(f"Some region survives RKHS norms up to about {vector(norms, 3)}.")
    if (gap := system.gp.origin.import_gap) is not None:
        sampled.append(
            f"The stored model stands for an imported one ({system.gp.origin.source}). At sample "
            "points, out to three times the range of the data, "
            f"their means differ by at most {vector(gap, 2)}, which is no bound. A "
            "disturbance in the band makes room for such a gap."
        )
    return Statement(proved, assumed, sampled, sigma.tolist(), float(betas.max()))


def _span_sentences(system: System) -> list[str]:
    sentences = []
    for index, output in enumerate(system.model.outputs if system.model else ()):
        if (span := span_of(output)) is not None:
            with FloatBall.active():
                correction, spread = sums_of(output, FloatBall).mean_error
            terms = span.__struct_config__.tag
            extra = f", plus a function of norm {rounded_up(correction, 2):g}" * bool(correction)
            sentences.append(
                f"The stored mean of output {index} is a sum of {len(span):,} {terms}. It is "
                f"within {rounded_up(spread, 2):g} sigma(x) of the exact posterior mean of all "
                f"{len(output.inputs):,} rows{extra}."
            )
    return sentences
