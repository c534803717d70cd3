"""Table 3.1 of Umlauft's thesis, by the measures of its code."""

import numpy as np

import gpverify as gv

PRINTED = {"quadratic": (0.22, 8069), "sos": (0.038, 3262), "wsaqf": (0.074, 4003)}
GOAL, NEAR, MOST_STEPS, LINES = (0, 0), 5, 999, 2000


def area(demonstration, run):
    """Of the polygon along the demonstration and back along the run, by the even-odd rule."""
    corners = np.vstack([demonstration, [GOAL], run[::-1]])
    (x, y), (next_x, next_y) = corners.T, np.roll(corners, -1, 0).T
    gap = np.ptp(y) / LINES
    heights = y.min() + gap * (np.arange(LINES)[:, None] + 0.5)
    crosses = (y <= heights) != (next_y <= heights)
    shares = np.divide(heights - y, next_y - y, out=np.zeros(crosses.shape), where=crosses)
    places = np.sort(np.where(crosses, x + shares * (next_x - x), x.max()), 1)
    widths = np.diff(places, axis=1)[:, ::2]
    return float(widths.sum() * gap)


def measures(motion, demonstrations):
    """The mean effort and area, and the share of the runs that arrive."""
    rows = []
    for each in demonstrations:
        run = motion.simulate(each[0], MOST_STEPS, tolerance=NEAR)
        steps = motion.system.motion(run[:-1])
        corrections = np.diff(run, axis=0) - steps
        effort = np.linalg.norm(corrections, axis=1).sum() / np.linalg.norm(steps, axis=1).sum()
        rows.append((effort, area(each, run), np.linalg.norm(run[-1]) <= NEAR))
    return np.mean(rows, 0)


def with_thesis_settings(demonstrations):
    """Next-state targets, every row, a zero prior mean, 1% noise, degree 4 and a fall of 2%.

    The hyperparameters maximise the likelihood of 150 rows. The rest is this project's code.
    """
    states, targets = (
        np.vstack([each[part] for each in demonstrations]) for part in (np.s_[:-1], np.s_[1:])
    )
    noise, few = 0.01 * targets.std(0), np.linspace(0, len(states) - 1, 150).astype(int)
    fitted = gv.fit(states[few], targets[few], noise_std=noise, prior_mean=0, restarts=2)
    gp = gv.GP(states, targets, [output.kernel for output in fitted.outputs], noise)
    domain = np.column_stack([states.min(0) - 20, states.max(0) + 20])
    model = gv.System(gp, targets="next", domain=domain)
    return gv.stabilize(demonstrations, goal=GOAL, model=model, degree=4, decay=0.02)


def left_out(learn, demonstrations, count):
    """The mean area for some demonstrations, each from a motion that has not seen it."""
    areas = []
    for index in np.unique(np.linspace(0, len(demonstrations) - 1, count).round().astype(int)):
        motion = learn(demonstrations[:index] + demonstrations[index + 1 :])
        areas.append(measures(motion, [demonstrations[index]])[1])
    return np.mean(areas)


def table(motions, left_out_count):
    def averaged(learn):
        effort, mean_area, arrived = np.mean([measures(learn(d), d) for d in motions.values()], 0)
        return {"effort": effort, "area": mean_area, "arrived": arrived}

    def unseen(learn):
        return np.mean([left_out(learn, each, left_out_count) for each in motions.values()])

    rows = [
        {"lyapunov": kind, "thesis_effort": effort, "thesis_area": printed_area}
        | averaged(lambda each, kind=kind: gv.stabilize(each, kind, goal=GOAL))
        for kind, (effort, printed_area) in PRINTED.items()
    ]
    return {
        "table": rows,
        "effort": rows[1]["effort"],
        "area": rows[1]["area"],
        "thesis_settings": averaged(with_thesis_settings),
        "left_out_area": unseen(lambda each: gv.stabilize(each, goal=GOAL)),
        "left_out_area_with_thesis_settings": unseen(with_thesis_settings),
    }
