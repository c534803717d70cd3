"""Across which axis to cut a box whose bound is too wide."""

import numpy as np

from gpverify.arithmetic import Boxes, TaylorModel
from gpverify.arrays import Array

MANY_STATES = 4  # below this, more boxes cost less than a sharper bound on each


def cut_scores(model: TaylorModel, boxes: Boxes, roughness: Array) -> Array:
    """Each axis's share of the polynomial's variation and of the remainder."""
    weights = (model.basis.exponents > 0) * np.where(model.basis.degrees == 1, 0.2, 1)[:, None]
    variation = model.coefficients.magnitude().T @ weights  # slopes are bounded exactly
    remainder = model.constant.upper() - model.constant.estimate()
    reach = (boxes.radii * roughness) ** 2
    shares = reach / reach.sum(1, keepdims=True)
    if boxes.dimension >= MANY_STATES:  # the polynomial is bounded sharply, but not the rest
        remainder = remainder + variation.sum(1)
    scores = variation + 6 * remainder[:, None] * shares
    return np.asarray(np.where(np.isfinite(scores).all(1, keepdims=True), scores, reach))
