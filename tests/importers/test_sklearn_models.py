import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor as Regressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    ExpSineSquared,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)

import gpverify as gv
from tests.helpers import assert_certified

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, (40, 2))
Y = [0.3, 2] * np.sin(X) + 1 + RANDOM.normal(0, 0.05, (40, 2))
QUERIES = RANDOM.uniform(-3, 3, (25, 2))


def fixed(kernel, **options):
    return Regressor(kernel, optimizer=None, **options)


@pytest.mark.parametrize(
    "model",
    [
        fixed(RBF(0.7), alpha=0.01),
        fixed(RBF([1, 2]) * ConstantKernel(3), alpha=np.linspace(0.01, 0.1, 40), normalize_y=True),
        fixed(ConstantKernel(2) * (RBF([1, 2]) + WhiteKernel(0.1)), normalize_y=True),
        MultiOutputRegressor(fixed(RBF(1), alpha=0.01)),
        fixed(Matern([1, 2], nu=1.5) + Matern(3, nu=np.inf), alpha=0.01),
        fixed(2 * Matern(nu=2.5) * RationalQuadratic(2, 0.7) + 0.5, alpha=0.01),
        make_pipeline(StandardScaler(), fixed(DotProduct(0.5) ** 3, alpha=0.1, normalize_y=True)),
        make_pipeline(
            StandardScaler(with_mean=False), fixed(DotProduct(0, "fixed") + RBF(), alpha=0.01)
        ),
        make_pipeline(
            MinMaxScaler((2, 3)), RobustScaler(), "passthrough", fixed(RBF(), alpha=0.01)
        ),
        make_pipeline(
            MaxAbsScaler(),
            MultiOutputRegressor(make_pipeline(StandardScaler(), fixed(RBF(), alpha=0.01))),
        ),
    ],
)
def test_the_import_predicts_as_the_library_does(model):
    gp = gv.import_model(model.fit(X, Y))
    np.testing.assert_allclose(gp.mean(QUERIES), model.predict(QUERIES), atol=1e-9)
    assert_certified(gp)


def test_the_default_jitter_is_part_of_the_model():
    model = fixed(ConstantKernel(4) * RBF(2)).fit(X, np.sin(X))
    gp = gv.import_model(model)
    assert gp.outputs[0].noise_variances[0] == 1e-10
    assert gp.import_gap.max() < 1e-5
    assert_certified(gp)


def test_weights_that_rounding_dominates_are_refused():
    with pytest.raises(gv.errors.UnsupportedModelError, match="larger alpha"):
        gv.import_model(fixed(ConstantKernel(100) * RBF(3)).fit(X, Y))


def test_the_periodic_kernel_of_one_input_and_its_variance():
    model = make_pipeline(
        StandardScaler(), fixed(ExpSineSquared(0.8, 3), alpha=0.01, normalize_y=True)
    )
    theirs = model.fit(X[:, :1], Y).predict(QUERIES[:, :1], return_std=True)
    np.testing.assert_allclose(gv.import_model(model).predict(QUERIES[:, :1]), theirs, atol=1e-9)


@pytest.mark.parametrize(
    "model", [fixed(RBF() + WhiteKernel(0.01), alpha=0), fixed(RBF(), alpha=0.01)]
)
def test_both_kinds_of_noise_give_the_same_latent_variance(model):
    _, std = gv.import_model(model.fit([[0]], [1])).predict([0])
    assert std.item() ** 2 == pytest.approx(0.01 / 1.01)


def test_the_record_says_whether_the_data_chose_the_scaling():
    assert gv.import_model(fixed(RBF(), normalize_y=True).fit(X, Y)).origin.tuned_on_data


def test_float32_scalings_are_read_in_float64():
    model = make_pipeline(MinMaxScaler(), fixed(RBF(0.1) + WhiteKernel(3), normalize_y=True))
    gp = gv.import_model(model.fit(np.float32(X + 3), np.float32(Y * 8 / 7)))
    np.testing.assert_allclose(gp.mean(QUERIES + 3), model.predict(QUERIES + 3), atol=1e-12)


def test_a_scaler_may_work_in_place():
    model = make_pipeline(StandardScaler(copy=False), fixed(RBF(), alpha=0.01)).fit(X.copy(), Y)
    assert gv.import_model(model).import_gap.max() < 1e-12


def test_a_subclass_that_keeps_predict_is_read_and_a_later_change_is_not():
    model = type("Patient", (Regressor,), {})(optimizer=None, alpha=0.01).fit(X, Y)
    assert gv.import_model(model).import_gap.max() < 1e-12
    with pytest.raises(gv.errors.UnsupportedModelError, match="changed after fitting"):
        gv.import_model(model.set_params(alpha=0.1))


class Shifted(Regressor):
    def predict(self, X, return_std=False):
        return super().predict(X + (abs(X) < 1e-6), return_std)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (fixed(Matern(nu=0.5)), "Matern 1/2"),
        (fixed(ExpSineSquared(), alpha=10), "not positive definite.*Periodic"),
        (fixed(RBF() * (RBF() + WhiteKernel())), "WhiteKernel may"),
        (make_pipeline(MinMaxScaler(clip=True), fixed(RBF())), "clip"),
        (make_pipeline(PolynomialFeatures(), fixed(RBF())), "PolynomialFeatures"),
        (Shifted(optimizer=None, alpha=0.01), "Shifted has its own predict"),
    ],
)
def test_what_cannot_be_imported_is_refused_by_name(model, name):
    with pytest.raises(gv.errors.UnsupportedModelError, match=name):
        gv.import_model(model.fit(X, Y))


def test_an_unfitted_regressor_is_refused():
    with pytest.raises(gv.errors.UnsupportedModelError, match="no training data"):
        gv.import_model(Regressor())
