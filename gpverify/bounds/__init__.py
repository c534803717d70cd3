"""How far the system that a claim is about may lie from the model's mean."""

from gpverify.bounds.band import Band
from gpverify.bounds.bayesian import Bayesian
from gpverify.bounds.energy import BoundedNoise, NoiseEnergy, NoiseFree
from gpverify.bounds.information import information_gain, realised_information_gain
from gpverify.bounds.lambert import covering_requirement, lambert_radius
from gpverify.bounds.martingale import AbbasiYadkori, Mixture, Srinivas
from gpverify.bounds.rkhs import RKHS
from gpverify.bounds.variance import learning_rate, variance_near_data

AnyPlantBound = (
    RKHS | Mixture | AbbasiYadkori | Srinivas | NoiseEnergy | BoundedNoise | NoiseFree | Bayesian
)
"""The bounds on the plant that a file can hold."""

__all__ = [
    "RKHS",
    "AbbasiYadkori",
    "AnyPlantBound",
    "Band",
    "Bayesian",
    "BoundedNoise",
    "Mixture",
    "NoiseEnergy",
    "NoiseFree",
    "Srinivas",
    "covering_requirement",
    "information_gain",
    "lambert_radius",
    "learning_rate",
    "realised_information_gain",
    "variance_near_data",
]
