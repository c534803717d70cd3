import subprocess
import sys

import gpytorch
import numpy as np
import pytest
import torch
from gpytorch import kernels, likelihoods, means

import gpverify as gv
from tests.helpers import assert_certified

RANDOM = np.random.default_rng(0)
X = torch.tensor(RANDOM.uniform(-2, 2, (40, 2)))
Y = torch.sin(X) + 0.05 * torch.tensor(RANDOM.normal(size=(40, 2)))
QUERIES = torch.tensor(RANDOM.uniform(-3, 3, (25, 2)))
TWO = torch.Size([2])


class Model(gpytorch.models.ExactGP):
    def __init__(self, x=X, y=Y[:, 0], kernel=None, mean=None, likelihood=None):
        super().__init__(x, y, likelihood or likelihoods.GaussianLikelihood())
        self.mean_module = mean or means.ConstantMean()
        self.covar_module = kernel or kernels.ScaleKernel(kernels.RBFKernel(ard_num_dims=2))
        self.double()

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(self.mean_module(x), self.covar_module(x))


class Multitask(Model):
    def forward(self, x):
        return gpytorch.distributions.MultitaskMultivariateNormal.from_batch_mvn(super().forward(x))


def batched():
    shape = kernels.RBFKernel(ard_num_dims=2, batch_shape=TWO)
    return {
        "kernel": kernels.ScaleKernel(shape, batch_shape=TWO),
        "mean": means.ConstantMean(batch_shape=TWO),
    }


def shaken(model):
    """Give every parameter its own value, so that none can stand in for another."""
    generator = torch.Generator().manual_seed(0)
    for parameter in model.parameters():
        parameter.data += torch.rand(parameter.shape, generator=generator) - 0.5
    return model


def trained(model, steps):
    optimiser = torch.optim.Adam(model.parameters(), 0.1)
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    if isinstance(model, Variational):
        likelihood = gpytorch.mlls.VariationalELBO(model.likelihood, model, len(X))
    for _ in range(steps):
        optimiser.zero_grad()
        (-likelihood(model(*model.train_inputs), model.train_targets)).sum().backward()
        optimiser.step()
    return model


class Coupled(Model):
    def __init__(self, rank=0, active_dims=None, child_dims=None):
        child = kernels.MaternKernel(active_dims=child_dims)
        kernel = kernels.MultitaskKernel(child, num_tasks=2, rank=1, active_dims=active_dims)
        mean = means.MultitaskMean(means.ConstantMean(), num_tasks=2)
        super().__init__(X, Y, kernel, mean, likelihoods.MultitaskGaussianLikelihood(2, rank=rank))

    def forward(self, x):
        parts = self.mean_module(x), self.covar_module(x)
        return gpytorch.distributions.MultitaskMultivariateNormal(*parts)


class Variational(gpytorch.models.ApproximateGP):
    forward = Model.forward

    def __init__(
        self, tasks=(), belief="Cholesky", strategy="VariationalStrategy", dtype=torch.float64
    ):
        kind = getattr(gpytorch.variational, f"{belief}VariationalDistribution")
        inner = getattr(gpytorch.variational, strategy)(
            self, X[:12].to(dtype), kind(12, batch_shape=torch.Size(tasks))
        )
        super().__init__(
            gpytorch.variational.IndependentMultitaskVariationalStrategy(inner, 2)
            if tasks
            else inner
        )
        self.covar_module, self.mean_module = (
            batched().values()
            if tasks
            else (kernels.ScaleKernel(kernels.RBFKernel()), means.ConstantMean())
        )
        self.likelihood = (
            likelihoods.MultitaskGaussianLikelihood(2)
            if tasks
            else likelihoods.GaussianLikelihood()
        )
        self.to(dtype)
        self.train_inputs, self.train_targets = (X.to(dtype),), (Y if tasks else Y[:, 0]).to(dtype)


def sparse(dtype=torch.float64):
    likelihood = likelihoods.GaussianLikelihood()
    kernel = kernels.InducingPointKernel(
        kernels.ScaleKernel(kernels.RBFKernel()), X[:12].clone(), likelihood
    )
    model = Model(X.to(dtype), Y[:, 0].to(dtype), kernel, likelihood=likelihood).to(dtype)
    model.base_covar_module = kernel.base_kernel  # as in the library's tutorial
    return model


def scaled(kernel, **options):
    return Model(kernel=kernels.ScaleKernel(kernel, **options))


def on_scale_alone():
    model = scaled(kernels.RBFKernel(ard_num_dims=2))
    model.covar_module.active_dims = torch.tensor([1, 0])
    return model


SUPPORTED = {
    "ard": Model,
    "bare": lambda: Model(kernel=kernels.RBFKernel(), mean=means.ZeroMean()),
    "matern 3/2": lambda: scaled(kernels.MaternKernel(1.5, ard_num_dims=2)),
    "matern 5/2": lambda: scaled(kernels.MaternKernel(2.5, ard_num_dims=2)),
    "rational quadratic": lambda: scaled(kernels.RQKernel(ard_num_dims=2)),
    "periodic": lambda: scaled(
        kernels.PeriodicKernel(
            ard_num_dims=2, period_length_constraint=gpytorch.constraints.GreaterThan(6)
        )
    ),
    "linear": lambda: Model(kernel=kernels.LinearKernel(ard_num_dims=2)),
    "polynomial": lambda: scaled(kernels.PolynomialKernel(3)),
    "sum and product": lambda: Model(
        kernel=kernels.RBFKernel(active_dims=[0]) * kernels.RQKernel(active_dims=[1])
        + kernels.LinearKernel()
        + kernels.ConstantKernel()
    ),
    "reordered inputs": lambda: scaled(kernels.RBFKernel(ard_num_dims=2, active_dims=[1, 0])),
    "inputs chosen by the scale": on_scale_alone,
    "linear mean": lambda: Model(mean=means.LinearMean(2)),
    "exp constraint": lambda: scaled(
        kernels.RBFKernel(
            lengthscale_constraint=gpytorch.constraints.Positive(torch.exp, torch.log)
        )
    ),
    "own constraint": lambda: scaled(
        kernels.RBFKernel(
            lengthscale_constraint=gpytorch.constraints.Positive(lambda raw: 1 + raw**2, torch.sqrt)
        )
    ),
    "fixed noise": lambda: Model(
        likelihood=likelihoods.FixedNoiseGaussianLikelihood(
            0.01 + 0.01 * X[:, 0] ** 2, learn_additional_noise=True
        )
    ),
    "batch": lambda: Model(
        y=Y.T, likelihood=likelihoods.GaussianLikelihood(batch_shape=TWO), **batched()
    ),
    "multitask": lambda: Multitask(
        y=Y, likelihood=likelihoods.MultitaskGaussianLikelihood(2), **batched()
    ),
    "correlated noise": lambda: Multitask(
        y=Y, likelihood=likelihoods.MultitaskGaussianLikelihood(2, rank=1), **batched()
    ),
    "coupled": Coupled,
    "coupled with correlated noise": lambda: Coupled(rank=1),
    "sgpr": sparse,
    "svgp": Variational,
    "mean-field svgp": lambda: Variational(belief="MeanField"),
    "multitask svgp": lambda: Variational(tasks=[2]),
}


@pytest.mark.parametrize("kind", SUPPORTED)
def test_the_import_predicts_as_the_library_does_and_is_certified(kind):
    torch.manual_seed(0)
    model = trained(shaken(SUPPORTED[kind]()), 30)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    gp = gv.import_model(model)
    assert model.training
    assert getattr(model, "prediction_strategy", None) is None
    assert all(torch.equal(value, before[name]) for name, value in model.state_dict().items())
    mean, std = gp.predict(QUERIES)
    with torch.no_grad():
        theirs = model.eval()(QUERIES)
        if not isinstance(theirs, gpytorch.distributions.MultitaskMultivariateNormal):
            mean, std = mean.T.squeeze(), std.T.squeeze()
        np.testing.assert_allclose(mean, theirs.mean, atol=1e-9)
        np.testing.assert_allclose(std**2, theirs.variance, atol=1e-9)
    assert_certified(gp)


@pytest.mark.parametrize("build", [sparse, Variational, Coupled])
def test_an_approximate_model_supports_no_claim_about_the_plant(build):
    gp = gv.import_model(trained(build(), 2))
    with pytest.raises(ValueError, match="sparse model or for correlated"):
        gv.bounds.RKHS(9, 1, 0.01).beta(gp)


@pytest.mark.parametrize("build", [sparse, Variational])
def test_a_float32_sparse_model_keeps_its_jitter_and_its_precision(build):
    model = trained(build(dtype=torch.float32), 20)
    assert gv.import_model(model).import_gap < 1e-4
    assert {parameter.dtype for parameter in model.parameters()} == {torch.float32}


def test_sgpr_without_its_correction_is_another_model():
    with (
        gpytorch.settings.sgpr_diagonal_correction(False),
        pytest.raises(ValueError, match="sgpr_diag"),
    ):
        gv.import_model(sparse())


def test_jitter_that_the_library_would_add_silently_is_refused():
    likelihood = likelihoods.GaussianLikelihood(
        noise_constraint=gpytorch.constraints.GreaterThan(0)
    )
    model = Model(X[[0, 0, 1]], Y[:3, 0], likelihood=likelihood)
    model.likelihood.noise = 1e-30
    with pytest.raises(ValueError, match="singular"):
        gv.import_model(model)


def test_importing_loads_no_botorch():
    script = (
        "import sys, gpverify; from tests.importers.test_torch_models import Model\n"
        "gpverify.import_model(Model()); assert 'botorch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_each_model_of_a_list_keeps_its_own_data():
    models = [Model(), Model(X[:30], Y[:30, 1])]
    for given in (models, gpytorch.models.IndependentModelList(*models)):
        assert [len(output.inputs) for output in gv.import_model(given).outputs] == [40, 30]


def test_a_float32_model_stays_float32_and_its_gap_is_recorded():
    model = Model(X.float(), Y[:, 0].float()).float()
    assert 1e-9 < gv.import_model(model).origin.import_gap[0] < 1e-4
    assert model.likelihood.noise.dtype == torch.float32


def test_conjugate_gradients_show_in_the_gap_and_the_variance_is_recomputed():
    x = torch.linspace(-1, 1, 801, dtype=torch.float64)
    model = Model(x, 0.5 * torch.sin(3 * x), kernels.ScaleKernel(kernels.RBFKernel()))
    model.covar_module.base_kernel.lengthscale, model.likelihood.noise = 0.3, 1.0001e-4
    with (
        gpytorch.settings.max_cholesky_size(800),
        gpytorch.settings.fast_computations(True, True, True),
    ):
        gp = gv.import_model(model)
    assert gp.origin.import_gap[0] > 1e-7
    assert 1e-6 < gp.std(x).min() ** 2 < 2e-6
    system = gv.System(gp, targets="next", domain=[(-1, 1)])
    assert "their means differ by at most" in str(
        gv.certify(system, lyapunov="linearisation").certificate.statement
    )


@pytest.mark.parametrize("build", [Model, Variational])
def test_stale_cached_weights_are_refused(build):
    model = trained(build(), 60).eval()
    model(QUERIES)
    model.covar_module.base_kernel.lengthscale = 0.5 * model.covar_module.base_kernel.lengthscale
    with pytest.raises(gv.errors.UnsupportedModelError, match="stale"):
        gv.import_model(model)


@pytest.mark.parametrize(
    "prior",
    [
        lambda self, x: (self.mean_module(x) + 1e-9 * x[:, 0], self.covar_module(x)),
        lambda self, x: (self.mean_module(x), self.covar_module(x / 2)),
        lambda self, x: (self.mean_module(x), self.covar_module(x.clamp(-2.5, 2.5))),
        lambda self, x: (self.mean_module(x), self.covar_module(x) * 1.0001),
    ],
)
def test_a_forward_that_computes_something_else_is_refused(prior):
    class Altered(Model):
        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(*prior(self, x))

    with pytest.raises(gv.errors.UnsupportedModelError, match="another function"):
        gv.import_model(Altered())


@pytest.mark.parametrize(
    ("mean", "name"),
    [
        (lambda mean, x: mean + 0.5 * (x.norm(dim=-1) < 1e-3), "norm"),
        (lambda mean, x: mean.clamp(-1e6, 1e6), "clamp"),
        (lambda mean, x: torch.nn.Hardtanh(-1e6, 1e6)(mean), "hardtanh"),
    ],
)
def test_a_term_that_no_sample_meets_is_refused(mean, name):
    class Altered(Model):
        def forward(self, x):
            parts = mean(self.mean_module(x), x), self.covar_module(x)
            return gpytorch.distributions.MultivariateNormal(*parts)

    with pytest.raises(gv.errors.UnsupportedModelError, match=f"applies {name}"):
        gv.import_model(Altered(mean=means.LinearMean(2)))


def test_a_call_may_rearrange_its_inputs_but_not_limit_them():
    class Rearranged(Model):
        @torch.no_grad()
        def __call__(self, x):
            return super().__call__(x.to(torch.float64).reshape(-1, x.shape[-1]))

    class Limited(Model):
        def __call__(self, x):
            return super().__call__(x.clamp(max=1e3))

    assert gv.import_model(Rearranged()).import_gap < 1e-12
    with pytest.raises(gv.errors.UnsupportedModelError, match=r"Limited.__call__\(\) applies"):
        gv.import_model(Limited())


@pytest.mark.parametrize("choice", [{"active_dims": [1]}, {"child_dims": [1]}])
def test_a_multitask_kernel_selects_inputs_and_ignores_its_childs_choice(choice):
    model = shaken(Coupled(**choice)).eval()
    theirs = model(QUERIES).mean.detach()
    np.testing.assert_allclose(gv.import_model(model).mean(QUERIES), theirs, atol=1e-9)


def test_a_setting_that_skips_variances_does_not_reach_the_comparison():
    with gpytorch.settings.skip_posterior_variances(True):
        assert gv.import_model(Model()).import_gap < 1e-12


def with_a_model_of_its_noise():
    model = Model()
    model.likelihood.noise_covar = likelihoods.HeteroskedasticNoise(Model())
    return model


class OwnKernel(kernels.RBFKernel):
    pass


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: Model(None, None), "no training data"),
        (lambda: Model(kernel=kernels.ScaleKernel(kernels.MaternKernel(0.5))), "Matern 1/2"),
        (lambda: Model(kernel=OwnKernel()), "OwnKernel"),
        (lambda: Variational(strategy="UnwhitenedVariationalStrategy"), "Unwhitened"),
        (Variational, "untrained"),
        (with_a_model_of_its_noise, "HeteroskedasticNoise"),
        (
            lambda: type(
                "OwnList", (gpytorch.models.IndependentModelList,), {"__module__": "mine"}
            )(Model()),
            "OwnList",
        ),
        (lambda: Model(mean=means.ConstantMeanGrad()), "ConstantMeanGrad"),
        (lambda: gpytorch.models.ApproximateGP(None), "ApproximateGP"),
        (lambda: Model().state_dict(), "state_dict"),
    ],
)
def test_what_cannot_be_imported_is_refused_by_name(build, name):
    with pytest.raises(gv.errors.UnsupportedModelError, match=name):
        gv.import_model(build())


def test_a_model_of_a_real_pendulum_converges_to_hanging(shared_data):
    log = np.loadtxt(shared_data / "pendulum_freeswing" / "swing.csv", delimiter=",", skiprows=1)
    same_run = log[1:, 0] == log[:-1, 0]
    states, steps = (
        torch.tensor(log[:-1, 2:][same_run]),
        torch.tensor(np.diff(log[:, 2:], axis=0)[same_run]),
    )
    gp = gv.import_model([trained(Model(states, column), 80) for column in steps.T])
    system = gv.System(gp, targets="delta", domain=[(1.5, 4.8), (-12, 12)])
    certificate = gv.certify(system, lyapunov="linearisation").certificate
    assert certificate.claim.convergence is not None
    assert certificate.equilibrium == pytest.approx([3.142, 0], abs=0.005)


def test_training_shows_in_the_record_unless_the_user_knows_better():
    model = trained(Model(), 2)
    assert gv.import_model(model).origin.tuned_on_data
    assert gv.import_model(model, tuned_on_data=False).origin.tuned_on_data is False
    assert gv.import_model(Model()).origin.tuned_on_data is None
