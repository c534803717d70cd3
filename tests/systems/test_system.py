"""Equilibria that a system knows exactly, its logged steps, and what it refuses."""

import numpy as np
import pytest
from msgspec.structs import replace

import gpverify as gv
from gpverify.errors import InputError

ROWS, TARGETS = np.array([[1.0, -1], [-1, 0.5], [0.25, 1]]), np.array([[1.0, 2], [0, 0], [-1, 3]])
GP = gv.GP(ROWS, TARGETS, gv.kernels.SquaredExponential(1, 1), 0.1)
REST = [0.5, 0.25]


def system_of(gp=GP, targets="delta", **options):
    return gv.System(gp, targets=targets, domain=[(-2, 2)] * 2, states=["x", "y"], **options)


def claiming(system, *rest_points):
    """As a file could."""
    return replace(system.stored(), rest_points=rest_points).restored()


@pytest.mark.parametrize("targets", ["derivative", "next", "delta"])
def test_a_system_rests_at_its_known_equilibrium(targets):
    system = system_of(targets=targets, known=["x * y", "3"], features=["y", "2 * x"])
    system = system.with_equilibrium(REST)
    assert system.motion([REST]) == pytest.approx(0, abs=1e-12)
    assert system.known_equilibria().tolist() == [REST]


@pytest.mark.parametrize(
    "options", [{"known": ["x / 3", "0"]}, {"features": ["x + 1e-20", "y"]}], ids=str
)
def test_an_equilibrium_that_floats_only_come_near_is_not_known(options):
    system = system_of(**options)
    with pytest.raises(InputError, match="exact values"):
        system.with_equilibrium(REST)
    assert not len(claiming(system, REST).known_equilibria())


def test_a_state_that_is_not_learned_must_rest_by_itself():
    gp = gv.GP(ROWS, TARGETS[:, 0], gv.kernels.SquaredExponential(1, 1), 0.1)
    with pytest.raises(InputError, match="vanish where nothing is learned"):
        system_of(gp, known=["y", "0"], learned=["y"]).with_equilibrium(REST)


@pytest.mark.parametrize(
    ("site", "values", "is_rest"),
    [
        (REST, [0, 0], True),
        (REST, [0, 1e-300], False),
        ([0.5, np.nextafter(0.25, 1)], [0, 0], False),
        ([0, 0], [0, 0], False),
    ],
)
def test_only_an_exact_row_at_rest_makes_an_equilibrium_known(site, values, is_rest):
    system = claiming(system_of(GP.with_known([site], [values])), REST, ROWS[1].tolist())
    assert system.known_equilibria().tolist() == [REST] * is_rest


@pytest.mark.parametrize(("targets", "kept"), [("next", 0), ("delta", 1)])
def test_logged_steps_end_where_the_rows_say(targets, kept):
    starts, ends = system_of(targets=targets, known=["y", "3"]).logged_steps()
    assert starts.tolist() == ROWS.tolist()
    assert ends.tolist() == (kept * ROWS + np.c_[ROWS[:, 1], [3] * 3] + TARGETS).tolist()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: system_of("a model"), "needs a gpverify.GP"),
        (lambda: system_of(None), "needs a gpverify.GP"),
        (lambda: system_of(targets="step"), "targets must be"),
        (lambda: system_of(targets=["next"]), "targets must be"),
        (lambda: system_of(features=["x"]), "gives it 1"),
        (lambda: system_of(known=["y", "0"], learned=["y"]), "takes 1"),
        (lambda: system_of().with_domain([(-1, 1e200)] * 2), "must lie within"),
        (lambda: system_of(time_step=0), "time_step must be positive"),
        (lambda: claiming(system_of(), *[REST] * 101), "100 known equilibria"),
        (lambda: system_of(None, known=["y", "x"]).gp, "needs a learned model"),
        (lambda: system_of(None, known=["y", "x"]).band_sizes(gv.bounds.Band(1)), "no sigma"),
        (
            lambda: system_of(None, known=["y", "u"], inputs=["u"]).motion(ROWS, [[1], [2]]),
            "inputs for 2",
        ),
    ],
)
def test_a_malformed_system_names_its_cause(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


def test_rates_are_no_logged_steps():
    assert [len(each) for each in system_of(targets="derivative").logged_steps()] == [0, 0]


def test_a_small_model_is_stored_as_plain_numbers():
    assert system_of().stored().gp.tables[0] == ROWS.tolist()
