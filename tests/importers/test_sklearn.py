import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor as Regressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    ExpSineSquared,
    Matern,
    WhiteKernel,
)
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gpverify as gv

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, (40, 2))
Y = [3, 50] * np.sin(X) + 7 + RANDOM.normal(0, 0.05, (40, 2))
QUERIES = RANDOM.uniform(-3, 3, (25, 2))


def fixed(kernel, **options):
    return Regressor(kernel, optimizer=None, **options)


@pytest.mark.parametrize(
    "model",
    [
        fixed(RBF(0.7), alpha=0.01),
        fixed(RBF([1, 2]) * ConstantKernel(3), alpha=np.linspace(0.01, 0.1, 40), normalize_y=True),
        fixed(ConstantKernel(2) * (RBF([1, 2]) + WhiteKernel(0.1)), normalize_y=True),
        fixed(ConstantKernel(100) * RBF(3)),
        MultiOutputRegressor(fixed(RBF(1), alpha=0.01)),
    ],
)
def test_the_import_predicts_as_the_library_does(model):
    gp = gv.import_model(model.fit(X, Y))
    tolerance = 1e-9 + 1e-13 * max(
        each.kernel.variance * abs(each.weights).sum() for each in gp.outputs
    )
    np.testing.assert_allclose(gp.mean(QUERIES), model.predict(QUERIES), atol=tolerance)


@pytest.mark.parametrize(
    "model", [fixed(RBF() + WhiteKernel(0.01), alpha=0), fixed(RBF(), alpha=0.01)]
)
def test_both_kinds_of_noise_give_the_same_latent_variance(model):
    _, std = gv.import_model(model.fit([[0]], [1])).predict([0])
    assert std.item() ** 2 == pytest.approx(0.01 / 1.01)


def test_the_record_says_whether_the_data_chose_the_scaling():
    assert gv.import_model(fixed(RBF(), normalize_y=True).fit(X, Y)).origin.tuned_on_data


class Shifted(Regressor):
    def predict(self, X, return_std=False):
        return super().predict(X + 0.01, return_std)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (fixed(Matern(nu=0.5)), "Matern"),
        (fixed(ExpSineSquared(), alpha=10), "ExpSineSquared"),
        (fixed(RBF() + ConstantKernel()), "ConstantKernel"),
        (fixed(RBF(1) + RBF(2)), "sum of 2"),
        (make_pipeline(StandardScaler(), fixed(RBF())), "Pipeline"),
        (Shifted(optimizer=None, alpha=0.01), "another function"),
    ],
)
def test_what_cannot_be_imported_is_refused_by_name(model, name):
    with pytest.raises(gv.errors.UnsupportedModelError, match=name):
        gv.import_model(model.fit(X, Y))


def test_an_unfitted_regressor_is_refused():
    with pytest.raises(gv.errors.UnsupportedModelError, match="no training data"):
        gv.import_model(Regressor())
