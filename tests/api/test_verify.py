import numpy as np
import pytest

import gpverify as gv
from gpverify.lyapunov import Quadratic
from tests.helpers import learned

SQUARE = Quadratic([[1]])


def test_an_unstable_model_is_refuted():
    result = gv.verify(learned(lambda x: 0.01 * x), SQUARE, inner=0.01, outer=1)
    assert (result.verdict, result.condition, result.certificate) == ("refuted", "decrease", None)


def narrow_bump():
    """dx/dt = -x, but for a spike of width 0.002 at x = 0.7003 that reverses the flow."""
    inputs = np.linspace(-1, 1, 1001)
    targets = -inputs + 0.75 * np.exp(-(((inputs - 0.7003) / 0.003) ** 2))
    gp = gv.GP(inputs, targets, gv.kernels.SquaredExponential(1, 0.004), 1e-3)
    return gv.System(gp, targets="derivative", domain=[(-1, 1)])


def test_a_narrow_bump_between_samples_is_found():
    system = narrow_bump()
    assert (system.motion(np.linspace(0.105, 0.895, 80)) < 0).all()
    result = gv.verify(system, SQUARE, inner=0.01, outer=0.8)
    assert result.verdict == "refuted"
    assert result.counterexample == pytest.approx([0.7], abs=0.003)
    assert (
        0.695 < gv.certify(system, lyapunov="linearisation").certificate.region.bounds[0, 1] < 0.7
    )


def test_a_region_that_leaves_the_domain_is_refuted():
    system = learned(lambda x: -x, states=2)
    result = gv.verify(system, Quadratic([[1, 0.5], [0.5, 1]]), inner=0.1, outer=3.001)
    assert (result.verdict, result.condition) == ("refuted", "domain")
    assert abs(result.counterexample).max() > 2
    assert (
        gv.verify(system, Quadratic([[1, 0.5], [0.5, 1]]), inner=0.1, outer=2.999).verdict
        == "proved"
    )


def test_a_region_may_touch_the_edge_of_the_domain():
    assert gv.verify(learned(lambda x: -x), SQUARE, inner=0.1, outer=4).verdict == "proved"


def test_a_map_that_throws_its_target_out_is_refuted():
    system = learned(lambda x: 0.5 * x + 1.8 * np.exp(-((x / 0.1) ** 2)), 1, "next", 2, 0.1, 201)
    ring = np.r_[np.linspace(0.3, 1, 50), -np.linspace(0.3, 1, 50)]
    assert (abs(system.gp.mean(ring)[:, 0]) < abs(ring)).all()
    result = gv.verify(system, SQUARE, inner=0.09, outer=1)
    assert (result.verdict, result.condition) == ("refuted", "target")


def test_a_tight_true_decrease_is_proved():
    system = learned(lambda x: 0.5 * x + 0.05, targets="next", noise=1e-5, lengthscale=3)
    assert gv.verify(system, SQUARE, inner=0.1001**2, outer=1).verdict == "proved"
    assert gv.verify(system, SQUARE, inner=0.0999**2, outer=1).verdict == "refuted"


@pytest.mark.parametrize(
    ("targets", "gain"), [("derivative", -0.5), ("delta", -0.5), ("next", 0.5)]
)
def test_a_disturbance_sets_the_smallest_target(targets, gain):
    system, band = learned(lambda x: gain * x, targets=targets), gv.bounds.Band(0, disturbance=0.1)
    for radius, verdict in [(0.201, "proved"), (0.199, "refuted")]:
        assert gv.verify(system, SQUARE, inner=radius**2, outer=1, error=band).verdict == verdict


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_scaling_v_changes_no_verdict(vanderpol, scale):
    lyapunov = Quadratic(scale * np.array([[1.5, -0.5], [-0.5, 1]]))
    for outer, verdict in [(2.27, "proved"), (2.29, "refuted")]:
        assert (
            gv.verify(vanderpol, lyapunov, inner=0.02 * scale, outer=outer * scale).verdict
            == verdict
        )


def test_a_bound_that_overflows_to_nan_proves_nothing():
    system = learned(lambda x: 1e200 * x)
    assert (
        gv.verify(system, Quadratic([[1e200]]), inner=1e199, outer=1e200, timeout=2).verdict
        == "unknown"
    )


def test_an_inner_level_of_zero_is_never_proved():
    result = gv.verify(learned(lambda x: -x), SQUARE, inner=0, outer=1)
    assert result.verdict == "unknown"
    assert "certify" in result.reason
    assert result.partial.claim.inner > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"inner": 2}, "inner < outer"),
        ({"inner": -1}, "0 <= inner"),
        ({"outer": np.nan}, "outer is NaN"),
        ({"error": 3}, "gpverify.bounds"),
        ({"error": gv.bounds.Band([1, 2])}, "beta has 2 entries"),
        ({"lyapunov": Quadratic(np.eye(2))}, "2 states"),
        ({"lyapunov": np.eye(1)}, "gpverify.lyapunov"),
        ({"workers": 0}, "workers"),
        ({"timeout": -1}, "timeout"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        gv.verify(
            learned(lambda x: -x), **{"lyapunov": SQUARE, "inner": 0.1, "outer": 1} | arguments
        )


def test_a_result_has_no_truth_value():
    with pytest.raises(TypeError, match="verdict"):
        bool(gv.verify(learned(lambda x: -x), SQUARE, inner=0.1, outer=1))
