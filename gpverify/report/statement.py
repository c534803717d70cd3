"""The statement of a proof: what is proved, what is assumed, and what is merely sampled."""

from dataclasses import dataclass

from gpverify.arithmetic import FloatBall
from gpverify.arithmetic.float_ball import LIBRARY_ULPS
from gpverify.claims.checker import Proof
from gpverify.digits import vector
from gpverify.search.margins import beta_margins


@dataclass(frozen=True)
class Statement:
    proved: list[str]
    assumed: list[str]
    sampled: list[str]
    sigma_at_equilibrium: list[float]
    largest_beta: float  # sampled: the widest band for which some level of V is still a region

    def sections(self) -> dict[str, list[str]]:
        return {"Proved": self.proved, "Assumed": self.assumed, "Sampled, not proved": self.sampled}

    def __str__(self) -> str:
        return "\n".join(
            "\n  - ".join([f"{title}:", *sentences]) for title, sentences in self.sections().items()
        )


def statement_of(proof: Proof) -> Statement:
    system, claim = proof.system, proof.claim
    assumed = proof.assumptions.listed(system)
    if proof.arithmetic is FloatBall:
        assumed.append(
            "IEEE 754 arithmetic, classical matrix products, and NumPy's exp within "
            f"{LIBRARY_ULPS} units in the last place. `gpverify check --exact` does without these."
        )
    place, centre = "the centre of V", claim.lyapunov.minimum
    if claim.equilibrium is not None:
        place, centre = "the equilibrium", claim.equilibrium_box().centres[0]
    sigma = system.gp.std(centre[None])[0]
    margins = beta_margins(system, claim)
    sampled = [
        f"At {place}, the model's standard deviation sigma is {vector(sigma, 3)}.",
        f"The largest beta that the whole region survives is about {margins.whole_region:.2g}. "
        f"Some level of V inside it survives up to about beta = {margins.any_region:.2g}.",
    ]
    if (gap := system.gp.origin.import_gap) is not None:
        sampled.append(
            f"The stored model equals the imported one ({system.gp.origin.source}): "
            f"at sample points their means differ by at most {vector(gap, 2)}."
        )
    proved = claim.statement(system, proof.assumptions)
    return Statement(proved, assumed, sampled, sigma.tolist(), margins.any_region)
