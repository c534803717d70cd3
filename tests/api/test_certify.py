import numpy as np
import pytest

import gpverify as gv
from gpverify.testing.stable_systems import random_system
from tests.helpers import learned, on_level, simulate


def pendulum(x):
    return np.c_[x[:, 1], -np.sin(x[:, 0]) - 0.8 * x[:, 1]]


MODELS = {
    "derivative": lambda: learned(pendulum, 2),
    "delta": lambda: learned(lambda x: 0.2 * pendulum(x), 2, "delta"),
    "next": lambda: learned(lambda x: x + 0.2 * pendulum(x), 2, "next"),
}


@pytest.mark.parametrize("targets", MODELS)
def test_trajectories_converge_at_the_stated_rates(targets):
    system = MODELS[targets]()
    certificate = gv.certify(system, lyapunov="linearisation").certificate
    lyapunov, starts = (
        certificate.claim.lyapunov,
        on_level(certificate.claim.lyapunov, 0.9999 * certificate.claim.outer),
    )
    assert certificate.region.contains(starts).all()
    path = simulate(system.motion, starts, system.is_discrete, 300 if system.is_discrete else 40)
    assert certificate.region.contains(path.reshape(-1, 2)).all()
    np.testing.assert_allclose(path[-1] - certificate.equilibrium, 0, atol=1e-5)
    assert certificate.target.contains(certificate.equilibrium).all()
    assert not certificate.target.contains(certificate.equilibrium + 1e-4).any()

    inner = certificate.claim.inner
    for level, rate in [
        (certificate.claim.outer, certificate.decay_rate),
        (inner, certificate.local_decay_rate),
    ]:
        points, step = on_level(lyapunov, level, 500), 1 if system.is_discrete else 1e-6
        falls = (1 - lyapunov(points + step * system.motion(points)) / level) / step
        assert 0 < rate <= falls.min()
    assert certificate.local_decay_rate > 0.7 * falls.min()


@pytest.mark.parametrize("targets", MODELS)
def test_the_worst_system_in_the_band_reaches_the_smallest_target(targets):
    system, band = MODELS[targets](), gv.bounds.Band(3, disturbance=0.005)
    certificate = gv.certify(system, lyapunov="linearisation", error=band).certificate
    lyapunov, inner, outer = (
        certificate.claim.lyapunov,
        certificate.claim.inner,
        certificate.claim.outer,
    )

    def adversary(x):
        push = np.tanh(100 * (x - lyapunov.minimum) @ lyapunov.P)
        return system.motion(x) + push * system.width(band, system.std(x))

    path = simulate(
        adversary,
        on_level(lyapunov, 0.9999 * outer, 8),
        system.is_discrete,
        200 if system.is_discrete else 30,
    )
    assert certificate.region.contains(path.reshape(-1, 2)).all()
    assert certificate.target.contains(path[-1]).all()
    smaller = gv.verify(system, lyapunov, inner=inner / 1.005, outer=outer, error=band)
    assert smaller.verdict == "refuted"


@pytest.mark.parametrize("seed", range(15))
def test_random_systems_get_a_level_within_half_a_percent_of_the_best(seed, tmp_path):
    system = random_system(np.random.default_rng(seed))
    certificate = gv.certify(system, lyapunov="linearisation").certificate
    claim = certificate.claim
    assert claim.convergence is not None
    assert (
        gv.verify(system, claim.lyapunov, inner=claim.inner, outer=1.005 * claim.outer).verdict
        == "refuted"
    )
    certificate.save(tmp_path / "a.cert")
    assert gv.check(tmp_path / "a.cert", exact=seed < 4).verdict == "proved"


def test_the_equilibrium_is_found_and_never_assumed():
    system = learned(lambda x: 0.7 - x)
    certificate = gv.certify(system, lyapunov="linearisation").certificate
    assert certificate.equilibrium == pytest.approx([0.7], abs=1e-3)
    assert certificate.region.bounds[0] == pytest.approx([-0.6, 2], abs=1e-2)
    assert certificate.region.volume == pytest.approx(2.6, abs=1e-2)


def test_near_chooses_among_equilibria():
    system = learned(lambda x: x - x**3)
    assert gv.certify(
        system, lyapunov="linearisation", near=[-0.8]
    ).certificate.equilibrium == pytest.approx([-1], abs=1e-2)
    assert abs(
        gv.certify(system, lyapunov="linearisation").certificate.equilibrium
    ) == pytest.approx([1], abs=1e-2)
    result = gv.certify(system, lyapunov="linearisation", near=[0.1])
    assert result.verdict == "unknown"
    assert "looks unstable" in result.reason
    assert "There is a stable one" in result.reason


@pytest.mark.parametrize(
    ("system", "error", "cause"),
    [
        (learned(lambda x: 0.01 * x), None, "looks unstable"),
        (learned(lambda x: 1.001 * x, targets="next", noise=1e-4), None, "looks unstable"),
        (learned(lambda x: 1 + 0 * x), None, "No isolated equilibrium"),
        (learned(lambda x: 0 * x), None, "No isolated equilibrium"),
        (learned(lambda x: -x), gv.bounds.Band(0, disturbance=3), "Narrow the band"),
    ],
)
def test_unknown_comes_with_its_cause(system, error, cause):
    result = gv.certify(system, lyapunov="linearisation", error=error)
    assert (result.verdict, result.certificate) == ("unknown", None)
    assert cause in result.reason


def test_membership_is_false_where_rounding_decides():
    region = gv.verify(
        learned(lambda x: -x), gv.lyapunov.Quadratic([[1]]), inner=0.1, outer=1
    ).certificate.region
    assert region.contains([0, 1 - 1e-12, np.nextafter(1, 2), 1e300]).tolist() == [
        True,
        True,
        False,
        False,
    ]


def test_the_statement_shows_extrapolation(vanderpol, mean_certificate):
    statement = mean_certificate.statement
    sigma = vanderpol.gp.std(mean_certificate.equilibrium)[0]
    assert statement.sigma_at_equilibrium == pytest.approx(sigma)
    lyapunov = mean_certificate.claim.lyapunov
    for share, verdict in [(0.9, "proved"), (1.1, "unknown")]:
        band = gv.bounds.Band(share * statement.largest_beta)
        assert gv.certify(vanderpol, lyapunov=lyapunov, error=band).verdict == verdict
    assert "Nothing about the plant" in str(statement)
