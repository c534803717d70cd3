import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpverify as gv
from gpverify import bounds, testing

CLAIM = {"norm": 2, "noise_std": 0.1, "delta": 0.01}


def times_sigma(beta):
    return lambda gp, x: beta(gp) * gp.predict(x)[1]


def test_beta_two_is_found_false_on_a_small_example():
    with pytest.raises(AssertionError, match=r"(?s)The bound is false.*count=[12],"):
        testing.check_bound(times_sigma(lambda _: 2), **CLAIM)


@pytest.mark.parametrize("norm", [None, 2])
def test_the_posters_printed_bound_is_found_false(norm):
    with pytest.raises(AssertionError, match="false"):
        testing.check_bound(
            times_sigma(lambda _: np.sqrt(np.log(2 / 0.01 + 1))),
            domain=[(-1, 1)],
            **CLAIM | {"norm": norm},
        )


def test_chowdhury_gopalan_with_the_wrong_regulariser_is_found_false():
    def beta(gp):
        (output,) = gp.outputs
        hadamard = len(output.inputs) / 2 * np.log1p(output.kernel.variance / 0.1**2)
        return 2 + 0.1 * np.sqrt(2 * (hadamard + 1 + np.log(1 / 0.01)))

    with pytest.raises(AssertionError, match="false"):
        testing.check_bound(times_sigma(beta), **CLAIM)


def test_a_certain_claim_fails_on_one_run():
    with pytest.raises(AssertionError, match="claims certainty"):
        testing.check_bound(times_sigma(lambda _: 1.9), norm=2, noise_std=0, delta=0)


def test_a_bound_for_unbiased_noise_fails_under_bias():
    with pytest.raises(AssertionError, match="false"):
        testing.check_bound(bounds.Mixture(**CLAIM).width, noise="bounded", **CLAIM)


def test_a_bound_that_refuses_everything_does_not_pass():
    with pytest.raises(AssertionError, match="refused most"):
        testing.check_bound(bounds.NoiseFree(1e-9).width, examples=5, **CLAIM)


LOOSE = CLAIM | {"delta": 0.2}  # so that a few runs can tell


@pytest.mark.parametrize(
    ("bound", "claim"),
    [
        (bounds.RKHS(**LOOSE), LOOSE),
        (bounds.RKHS(**LOOSE, kernel_fixed=True), LOOSE | {"noise": "sub-gaussian"}),
        (bounds.NoiseEnergy(**LOOSE), LOOSE),
        (bounds.Mixture(**LOOSE), LOOSE | {"noise": "sub-gaussian"}),
        (bounds.AbbasiYadkori(**LOOSE), LOOSE | {"noise": "sub-gaussian"}),
        (bounds.Srinivas(**LOOSE), LOOSE),
        (bounds.BoundedNoise(2, 0.1), CLAIM | {"delta": 0, "noise": "bounded"}),
        (bounds.NoiseFree(2), {"norm": 2, "noise_std": 0, "delta": 0}),
        (bounds.Bayesian(0.2, [(-1, 1)], cells=1000), LOOSE | {"norm": None, "domain": [(-1, 1)]}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_shipped_bound_passes(bound, claim):
    assert testing.check_bound(bound.width, examples=30, **claim) is None


@given(st.data())
def test_a_drawn_function_has_its_norm(data):
    kernel = data.draw(testing.kernels())
    function = data.draw(testing.rkhs_functions(kernel, 3))
    assert function.norm == pytest.approx(3)
    assert abs(function(np.linspace(-1, 1, 50))).max() <= 3.000001 * kernel.variance**0.5


@given(testing.designs(), st.integers(0, 59))
def test_a_design_never_looks_ahead(design, step):
    random = np.random.default_rng(0)
    values, noise = random.normal(size=len(design.sites)), random.normal(size=design.count)
    changed = np.where(np.arange(design.count) >= step, -5 * noise, noise)
    first, second = (design.visits(values, each, values) for each in (noise, changed))
    assert len(first) == design.count
    assert first[: step + 1].tolist() == second[: step + 1].tolist()


@settings(max_examples=5)
@given(testing.systems(targets="derivative"))
def test_a_drawn_system_can_be_certified(system):
    assert gv.certify(system, lyapunov="linearisation").verdict == "proved"
