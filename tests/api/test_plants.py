import numpy as np
import pytest
from msgspec.structs import replace

import gpverify as gv
from benchmarks.models import Problem
from gpverify import bounds
from gpverify.testing import RKHSFunction
from tests.helpers import learned, on_level, setting, simulate, times

PROBLEM = Problem.read("vanderpol-1000")
ERROR = bounds.RKHS(norm=[6, 15], noise_std=0.02, delta=0.01, allowance=3e-4)


def true_field(x):
    return np.c_[-x[:, 1], x[:, 0] + (x[:, 0] ** 2 - 1) * x[:, 1]]


@pytest.fixture(scope="module")
def system():
    return PROBLEM.system()


@pytest.fixture(scope="module")
def certificate(system):
    return gv.certify(system, lyapunov=PROBLEM.lyapunov(), error=ERROR).certificate


@pytest.fixture(scope="module")
def converging(system):
    return gv.certify(
        system.with_equilibrium([0, 0]),
        lyapunov="linearisation",
        error=replace(ERROR, allowance_ramp=0.1),
    ).certificate


def test_the_true_plant_reaches_the_target_from_most_of_the_means_region(system, certificate):
    whole = gv.certify(system, lyapunov=PROBLEM.lyapunov()).certificate.region.volume
    assert certificate.region.volume >= 0.85 * whole
    path = simulate(
        true_field, on_level(PROBLEM.lyapunov(), 0.9999 * certificate.claim.outer), False, 20
    )
    assert certificate.region.contains(path.reshape(-1, 2)).all()
    assert certificate.target.contains(path[-1]).all()
    assert certificate.subject == "plant"
    assert "probability at least 0.99" in certificate.headline
    assert "RKHS norm of at most (6, 15)" in str(certificate)


def test_a_known_equilibrium_is_reached_itself(converging, tmp_path):
    assert "Output 1 is known to be exactly 0 at (0, 0)." in str(converging)
    assert converging.equilibrium.tolist() == [0, 0]
    assert converging.target.contains([[0, 0], [1e-9, 0]]).tolist() == [True, False]
    lyapunov = converging.claim.lyapunov
    points = on_level(lyapunov, converging.claim.inner, 200)
    rates = -(2 * points @ lyapunov.P * true_field(points)).sum(1) / converging.claim.inner
    assert 0 < converging.local_decay_rate < rates.min()
    converging.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert", require="plant").verdict == "proved"


@pytest.mark.parametrize(
    "changes", [{}, {"allowance_ramp": 0.1, "disturbance": 1e-9}, {"allowance_ramp": 1e-4}]
)
def test_a_bound_that_does_not_vanish_there_leaves_a_set(system, changes):
    result = gv.certify(
        system.with_equilibrium([0, 0]), lyapunov="linearisation", error=replace(ERROR, **changes)
    )
    assert result.certificate.claim.convergence is None


@pytest.mark.parametrize(
    "edit",
    [
        setting("assumptions", "plant", "norm", times(1.01)),
        setting("assumptions", "plant", "noise_std", times(1.001)),
        setting("assumptions", "plant", "noise_std", times(0.5)),
        setting("assumptions", "plant", "delta", 0.009),
        setting("assumptions", "plant", "allowance", times(1.01)),
        setting("assumptions", "plant", "state_error", [1e-6]),
        setting("assumptions", "plant", "kernel_fixed", True),
        setting("claim", "band", "beta", times(0.998)),
        setting("claim", "band", "disturbance", [0]),
        setting("claim", "band", None),
    ],
)
def test_a_band_that_does_not_follow_from_the_assumptions_fails(edited, certificate, edit):
    assert gv.check(edited(certificate, edit)).condition == "bound"


@pytest.mark.parametrize(
    "edit",
    [
        setting("assumptions", "plant", "disturbance", [1e-12]),
        setting("assumptions", "plant", "allowance_ramp", None),
        setting("assumptions", "plant", "allowance_ramp", [1e-4]),
        setting("assumptions", "plant", None),
        setting("claim", "convergence", "rate", times(2)),
        setting("claim", "equilibrium", [[1e-9, 2e-9], [-1e-9, 1e-9]]),
        setting("model", "gp", "outputs", 1, "known_rows", 0),
    ],
)
def test_overstated_convergence_fails(edited, converging, edit):
    assert gv.check(edited(converging, edit)).verdict != "proved"


def test_the_largest_norm_is_proved_and_a_little_more_is_not(system):
    levels = {"inner": 0.1, "outer": 1.8}
    norms = gv.verify(system, PROBLEM.lyapunov(), error=ERROR, **levels).certificate.largest_norm()
    assert norms[0] > 6
    assert norms[1] / norms[0] == pytest.approx(15 / 6)
    for factor, verdict in [(1, "proved"), (1.01, "refuted")]:
        assert (
            gv.verify(
                system, PROBLEM.lyapunov(), error=replace(ERROR, norm=factor * norms), **levels
            ).verdict
            == verdict
        )


@pytest.mark.parametrize("targets", ["derivative", "next"])
def test_exact_data_of_a_plant_in_the_space_prove_convergence(targets, tmp_path):
    kernel = gv.kernels.SquaredExponential(1, 1)
    plant, inputs = RKHSFunction(kernel, ((-1,), (1,)), (0.5, -0.5)), np.linspace(-2, 2, 10)
    system = gv.System(
        gv.GP(inputs, plant(inputs), kernel, 0), targets=targets, domain=[(-1.5, 1.5)]
    )
    error = bounds.NoiseFree(1, state_error=0, disturbance=0)
    certificate = gv.certify(
        system.with_equilibrium([0]), lyapunov="linearisation", error=error
    ).certificate
    assert certificate.claim.convergence is not None
    assert "probability" not in certificate.headline
    certificate.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert", exact=True).verdict == "proved"
    assert (
        gv.verify(
            system, certificate.claim.lyapunov, inner=0.1, outer=2, error=bounds.Band(1e6)
        ).verdict
        == "refuted"
    )


@pytest.mark.parametrize("targets", ["next", "delta"])
def test_an_unstable_plant_behind_a_noisy_sensor_is_never_proved(targets):
    random = np.random.default_rng(0)
    readings = random.uniform(-0.5, 0.5, (100, 1)) * 1.02 ** np.arange(31) + random.normal(
        0, 0.4, (100, 31)
    )
    inputs, ends = readings[:, :-1].ravel(), readings[:, 1:].ravel()
    gp = gv.GP(
        inputs, ends - inputs * (targets == "delta"), gv.kernels.SquaredExponential(4, 3), 0.55
    )
    system = gv.System(gp, targets=targets, domain=[(-1.5, 1.5)])
    assert (
        gv.certify(system, lyapunov="linearisation").verdict == "proved"
    )  # the model itself is stable
    error = bounds.RKHS(3, 0.55, 0.01)
    for missing in (error, replace(error, state_error=1.6), replace(error, disturbance=0)):
        with pytest.raises(ValueError, match="needs both state_error"):
            gv.certify(system, lyapunov="linearisation", error=missing)
    with pytest.raises(gv.errors.ContradictionError, match="logged states"):
        gv.certify(
            system, lyapunov="linearisation", error=replace(error, state_error=0, disturbance=0)
        )
    with pytest.raises(gv.errors.ContradictionError, match="logged states"):
        gv.certify(
            system,
            lyapunov="linearisation",
            error=bounds.Bayesian(0.01, [(-9, 9)], state_error=0, disturbance=0),
        )
    assert (
        gv.certify(
            system, lyapunov="linearisation", error=replace(error, state_error=1.6, disturbance=0)
        ).verdict
        == "unknown"
    )


def test_the_bayesian_bound_holds_only_on_its_own_domain(edited):
    system = learned(lambda x: -x, noise=0.01)
    with pytest.raises(ValueError, match="domain must hold"):
        gv.certify(system, lyapunov="linearisation", error=bounds.Bayesian(0.01, [(-1, 1)]))
    certificate = gv.certify(
        system, lyapunov="linearisation", error=bounds.Bayesian(0.01, [(-2, 2)])
    ).certificate
    assert gv.check(edited(certificate, lambda _: None), require="plant").verdict == "proved"
    assert (
        gv.check(
            edited(certificate, setting("assumptions", "plant", "domain", [[-1, 1]]))
        ).condition
        == "bound"
    )
