"""Run by test_botorch.py, in a process of its own."""

import gpytorch
import numpy as np
import pytest
import torch
from botorch.models import ModelListGP, SingleTaskGP, SingleTaskVariationalGP
from botorch.models.transforms import Log, Normalize, Round, Standardize
from botorch.models.transforms.input import InputStandardize

import gpverify as gv
from tests.helpers import assert_certified
from tests.importers.test_torch_models import QUERIES, X, Y

X, Y = X * torch.tensor([1.0, 0.7]) + 0.2, Y * 0.6 + 0.5
sparse = SingleTaskVariationalGP(
    X, Y[:, :1], inducing_points=10, input_transform=Normalize(2), outcome_transform=Standardize(1)
)
sparse.model(X)
models = [
    SingleTaskGP(X, Y[:, :1]),
    SingleTaskGP(X, Y, input_transform=Normalize(2)),
    SingleTaskGP(X, Y, 0.01 + 0.01 * X**2, input_transform=Normalize(2, indices=[1])),
    SingleTaskGP(X, Y[:, :1], outcome_transform=None, input_transform=InputStandardize(2)),
    SingleTaskGP(X, Y[:, :1], input_transform=Normalize(2, indices=[1, 0])),
    ModelListGP(
        SingleTaskGP(X, Y[:, :1]), SingleTaskGP(X[:20], Y[:20, 1:], input_transform=Normalize(2))
    ),
    sparse,
]
for model in models:
    for parameter in model.parameters():
        parameter.data += 0.05
    for mode in (True, False):
        gp = gv.import_model(model.train(mode))
        assert model.training == mode
        assert gpytorch.settings.fast_pred_var.off()
        with torch.no_grad():
            theirs = model.posterior(QUERIES)
            np.testing.assert_allclose(gp.mean(QUERIES), theirs.mean, atol=1e-9)
            np.testing.assert_allclose(gp.std(QUERIES) ** 2, theirs.variance, atol=1e-9)
    assert_certified(gp)
for name, options in [
    ("Log", {"outcome_transform": Log()}),
    ("Round", {"input_transform": Round(integer_indices=[0])}),
]:
    with pytest.raises(gv.errors.UnsupportedModelError, match=name):
        gv.import_model(SingleTaskGP(X, Y[:, :1] + 9, **options))
