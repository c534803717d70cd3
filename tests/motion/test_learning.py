"""From demonstrations to a motion that converges and still resembles them."""

import numpy as np
import pytest

import gpverify as gv
from gpverify.errors import InputError
from tests.helpers import learned
from tests.motion.examples import (
    GOAL,
    HALF_PLANES,
    TWO_GOALS,
    assert_converges,
    bare,
    curves,
    departure,
    forked,
    forks,
    hooked,
    hooks,
)


def worst_departure(motion, paths):
    return max(departure(assert_converges(motion, path[0]), path) for path in paths)


def test_richer_functions_follow_a_hook_that_no_quadratic_can():
    assert worst_departure(hooked("sos"), hooks()) < 0.03
    assert worst_departure(hooked("wsaqf"), hooks()) < 0.03
    assert worst_departure(hooked("quadratic"), hooks()) > 0.1


@pytest.mark.parametrize("kind", ["sos", "quadratic", "wsaqf"])
def test_runs_converge_from_where_nothing_was_shown(kind):
    motion = hooked(kind)
    assert (motion.certificate.subject, motion.goals.tolist()) == ("motion", [GOAL.tolist()])
    assert bool(motion.law.wells[0].ramps) == (kind == "wsaqf")
    for offset in [[-3, 3], [0.1, -4], [100, 50]]:
        assert_converges(motion, GOAL + offset)


def jittered(paths):
    random = np.random.default_rng(1)
    return [path + random.normal(0, 0.01, path.shape) for path in paths]


@pytest.mark.parametrize(
    ("paths", "goal", "options"),
    [
        pytest.param(curves(1), [0], {}, id="1 state"),
        pytest.param(curves(3), [0] * 3, {"degree": 4}, id="3 states"),
        pytest.param(curves(7), [0] * 7, {}, id="7 states"),
        pytest.param(curves(count=1), [0, 0], {}, id="one demonstration"),
        pytest.param(jittered(curves()), [0, 0], {"degree": 4}, id="noisy"),
        pytest.param(
            [np.c_[path, np.full(len(path), 5)] for path in curves()],
            [0, 0, 5],
            {"degree": 2},
            id="a constant coordinate",
        ),
        pytest.param(curves(), [0, 0], {"degree": 4, "kernel": "se"}, id="another kernel"),
    ],
)
def test_awkward_demonstrations_are_retraced(paths, goal, options):
    motion = gv.stabilize(paths, **options)
    assert motion.goals == pytest.approx(np.array([goal]), abs=0.03)
    assert worst_departure(motion, paths) < 0.08


@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_units_do_not_matter(unit):
    paths = [unit * path for path in hooks()]
    motion = gv.stabilize(paths, degree=4)
    assert motion.goals / unit == pytest.approx(GOAL[None])
    assert worst_departure(motion, paths) < 0.03


@pytest.mark.parametrize("has_regions", [False, True])
def test_each_run_keeps_to_one_of_several_goals(has_regions):
    motion = forked(has_regions)
    assert motion.goals == pytest.approx(TWO_GOALS)
    assert worst_departure(motion, forks()) < 0.05
    for start in np.random.default_rng(0).uniform(-3, 3, (6, 2)):
        run = assert_converges(motion, start)
        assert all((motion.goal_of(state) == motion.goal_of(start)).all() for state in run)
        if has_regions:
            assert motion.goal_of(start)[0] == np.sign(start[0])


def test_a_shared_face_belongs_to_the_first_region():
    assert forked(True).goal_of([0, 7]).tolist() == [-1, 0]
    assert forked(True).goal_of([5e-324, 7]).tolist() == [1, 0]


def spirals():
    turn = 0.93 * np.array([[np.cos(0.2), -np.sin(0.2)], [np.sin(0.2), np.cos(0.2)]])
    powers = np.array([np.linalg.matrix_power(turn, step) for step in range(20)])
    return [GOAL + powers @ start for start in ([2, 0], [-1, 1.5])]


def strokes():
    left = np.linspace(1, 0.15, 20)[:, None]
    return [GOAL + left * start for start in ([2, 0], [-1, 1.5], [0, -2])]


@pytest.mark.parametrize("paths", [spirals(), strokes()], ids=["spirals", "strokes"])
def test_the_goal_is_found_beyond_demonstrations_that_were_cut_short(paths):
    assert min(np.linalg.norm(path[-1] - GOAL) for path in paths) > 0.25
    assert gv.stabilize(paths, "quadratic").goals == pytest.approx(GOAL[None], abs=0.02)


@pytest.mark.parametrize("targets", ["next", "delta"])
def test_an_unstable_model_of_ones_own_is_stabilised(targets):
    model = learned(lambda x: 0.1 * x + (targets == "next") * x, 2, targets, rows=6)
    motion = gv.stabilize(curves(), "quadratic", model=model, decay=0.2)
    assert motion.system is model
    assert motion.mean([1, 0.5]) == pytest.approx([1.1, 0.55], abs=0.05)
    assert motion.certificate.decay_rate == 0.2
    assert_converges(motion, [1, 0.5])


def test_a_model_of_formulas_that_is_stable_is_left_alone():
    model = gv.System(known=["x1 / 2", "x2 / 4"], targets="next", domain=[(-3, 3)] * 2)
    motion = gv.stabilize(curves(), "quadratic", model=model)
    assert motion.simulate([2, 1], 2) == pytest.approx(np.array([[2, 1], [1, 0.25], [0.5, 0.0625]]))


def test_a_run_ends_at_its_steps_or_its_tolerance():
    motion, start = hooked("quadratic"), GOAL + 1
    assert motion.simulate(start, 0).tolist() == [start.tolist()]
    run = motion.simulate(start, 5)
    assert run.shape == (6, 2)
    assert (motion(run[:-1]) == run[1:]).all()
    distances = np.linalg.norm(motion.simulate(start, 500, tolerance=0.3) - GOAL, axis=1)
    assert distances[-1] <= 0.3 < distances[:-1].min()


@pytest.mark.parametrize(
    ("demonstrations", "cause"),
    [
        ([], "at least one demonstration"),
        ("a.csv", "list of"),
        (None, "list of"),
        ([curves()[0][:3]], "at least 4 samples"),
        ([curves()[0].T], r"shape \(2, 30\)"),
        ([curves(2)[0], curves(3)[0]], "demonstration 1 has 3 states"),
        ([np.ones((9, 2))], "never moves"),
        ([np.vstack(curves())], "jumps at sample 30"),
        ([np.r_[curves()[0], [[np.nan, 0]]]], "demonstration 0"),
    ],
)
def test_bad_demonstrations_are_named(demonstrations, cause):
    with pytest.raises(InputError, match=cause):
        gv.stabilize(demonstrations)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lyapunov": "cubic"}, "lyapunov must be one of"),
        ({"form": "random"}, "form must be one of"),
        ({"kernel": "cosine"}, "kernel"),
        ({"degree": 3}, "even degree"),
        ({"degree": 40}, "lower degree"),
        ({"degree": 4, "lyapunov": "quadratic"}, "degree belongs to"),
        ({"decay": 0}, "between 0 and 1"),
        ({"decay": 1}, "between 0 and 1"),
        ({"decay": np.nan}, "decay"),
        ({"goal": [0, 0, 0]}, "2"),
        ({"goal": [[0, 0], [0, 0]]}, "different goals"),
        ({"goal": [0, 0], "goal_count": 2}, "goal_count"),
        ({"goal_count": 5}, "at least that many demonstrations"),
        ({"goal_count": 3}, "fewer than 3 places"),
        ({"regions": HALF_PLANES}, "needs the goals"),
        ({"goal": TWO_GOALS, "regions": HALF_PLANES[:1]}, "one box for each"),
        ({"goal": TWO_GOALS, "regions": HALF_PLANES[::-1], "model": bare()}, "starts outside"),
        ({"goal": TWO_GOALS, "regions": ["left", "right"]}, "pair for each state"),
        ({"goal": [*TWO_GOALS, [50, 50]], "model": bare()}, "no demonstration leads"),
        ({"form": "stochastic"}, "one goal"),
        ({"form": "scenario", "goal": [0, 0], "lyapunov": "wsaqf"}, "one goal, and V"),
        ({"model": bare(3)}, "System of 2 states"),
        ({"model": bare().gp}, "System of 2 states"),
        ({"model": learned(lambda x: -x, 2, rows=3)}, '"next" or "delta"'),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        gv.stabilize(forks(), **options)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(([1, 2, 3],), "the state"), (([np.nan, 0],), "the state"), (([0, 0], -1), "steps")],
)
def test_bad_starts_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        hooked("quadratic").simulate(*arguments)
