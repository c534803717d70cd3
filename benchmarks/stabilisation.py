"""Stabilising controllers with their proofs: along the data, by synthesis, and behind a filter."""

import tempfile
import time
from pathlib import Path

import numpy as np

import gpverify as gv
from benchmarks import harness
from benchmarks.stabilisation_parts import example, plants

SE = gv.kernels.SquaredExponential
# The thesis gives no kernels. Its gain of 17 implies a largest sigma of about 1, as the first has.
KERNELS = {
    "variance 1, lengthscale 1": [SE(1, 1)] * 2,
    "most likely, one lengthscale": [SE(144.8, 3.156), SE(17.04, 4.989)],
    "most likely, two lengthscales": None,
}


def loaded(certificate):
    with tempfile.TemporaryDirectory() as folder:
        certificate.save(Path(folder) / "controller.cert")
        return gv.load(Path(folder) / "controller.cert")


def timed(design, *arguments, **options):
    started = time.perf_counter()
    result = design(*arguments, **options)
    return result.certificate, time.perf_counter() - started


def starts_in(certificate, count):
    bounds = certificate.region.bounds
    points = np.random.default_rng(0).uniform(*bounds.T, (200 * count, len(bounds)))
    return points[certificate.region.contains(points)][:count]


def milliseconds(call, states):
    """At the 99th percentile."""
    durations = []
    for state in states:
        started = time.perf_counter()
        call(state)
        durations.append(time.perf_counter() - started)
    return 1e3 * np.percentile(durations, 99)


def gathered(gp, states):
    """The mean integral of |sigma| over the arc length."""
    lengths = np.linalg.norm(np.diff(states, axis=0), axis=2)
    middles = (states[1:] + states[:-1]).reshape(-1, 2) / 2
    return (np.linalg.norm(gp.std(middles), axis=1) * lengths.ravel()).sum() / states.shape[1]


def along_the_data(kernels, count, picture=None):
    """The quadratic is |x|^2, whose law sends the mean straight to the goal."""
    gp, task = (
        example.model(kernels),
        {"domain": example.DOMAIN, "error": example.BAND, "period": 1e-3},
    )
    designed, seconds = timed(gv.control.follow_data, gp, input_limit=example.LIMIT, **task)
    certificate = loaded(designed)
    starts = starts_in(certificate, count)
    states, largest, arrived = example.runs(
        certificate.controller, starts, certificate.target.claim
    )
    round_v = gv.lyapunov.Quadratic(np.eye(2))
    straight = gv.control.follow_data(
        gp, input_limit=1000, lyapunov=round_v, gain=60, **task
    ).certificate
    others = example.runs(straight.controller, starts, certificate.target.claim)[0]
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 720)).view(float).reshape(-1, 2)
    radii = [
        radius
        for radius in np.arange(0, 5.5, 0.05)
        if certificate.region.contains(radius * circle).all()
    ]
    if picture:
        certificate.plot().savefig(picture, dpi=120)
    return certificate, {
        "design_seconds": seconds,
        "disc_radius": max(radii),
        "violations": int((~arrived | (largest > example.LIMIT)).sum()),
        "largest_input": largest.max(),
        "uncertainty_ratio": gathered(gp, states) / gathered(gp, others),
        "true_error_over_sigma": (
            abs(gp.mean(starts) - example.drift(starts)) / gp.std(starts)
        ).max(),
        "call_ms": milliseconds(certificate.controller, starts_in(certificate, 2000)),
    }


def synthesis(system, limit):
    task = {"input_limits": limit, "error": gv.bounds.Band(3), "period": 0.01}
    certificate, seconds = timed(gv.control.synthesize, system, **task)
    plain, plain_seconds = timed(gv.control.synthesize, system, improve=False, timeout=200, **task)
    certificate, volume = loaded(certificate), certificate.region.volume
    states = starts_in(certificate, 2000)
    return certificate, {
        "seconds": seconds,
        "volume": volume,
        "lqr_seconds": plain_seconds,
        "lqr_volume": plain.region.volume,
        "area_over_lqr": volume / plain.region.volume,
        "call_ms": milliseconds(certificate.controller, states),
        "filter_ms": milliseconds(lambda state: certificate.controller.filter(state, [0]), states),
    }


def behind_the_filter(certificate, field, limit, steps):
    """On the true plant. The policy holds each random input for a random while."""
    random, controller = np.random.default_rng(0), certificate.controller
    states, passed = [np.zeros(certificate.system.dimension)], 0
    for step in range(steps):
        if step == 0 or random.random() < 0.03:
            wanted = random.uniform(-limit, limit, 1)
        push = controller.filter(states[-1], wanted)
        passed += (push == wanted).all()
        states.append(plants.held(field, states[-1], push, controller.law.period))
    region = certificate.region
    return {
        "steps": steps,
        "exits": int((~region.contains(np.array(states))).sum()),
        "passed_share": passed / steps,
        "highest_level_share": region.claim.lyapunov(np.array(states)).max() / region.level,
    }


def main():
    flags = harness.parser(__doc__)
    flags.add_argument("--plot", type=Path, help="where to save the picture of the paths")
    options = flags.parse_args()
    quick, steps, (first, *others) = options.quick, 10_000 if options.quick else 100_000, KERNELS
    certificate, results = along_the_data(KERNELS[first], 20 if quick else 1000, options.plot)
    system = plants.learned(plants.pendulum, [np.pi, 8], 0.5, 500)
    upright, results["pendulum"] = synthesis(system, 0.5)
    results["area_over_lqr"] = results["pendulum"]["area_over_lqr"]
    results["pendulum_filter"] = behind_the_filter(upright, plants.pendulum, 0.5, steps)
    if not quick:
        results["admissible_gains"] = list(gv.control.admissible_gains(certificate))
        results["widest_beta"] = gv.control.largest_reliability(
            certificate
        ).certificate.claim.band.beta[0]
        results["other_kernels"] = [
            {"kernels": name} | along_the_data(KERNELS[name], 100)[1] for name in others
        ]
        system = plants.with_known_kinematics(plants.cart_pole, [3, 1, 5, 4], 30, 1000)
        balanced, results["cart_pole"] = synthesis(system, 30)
        results["cart_pole_filter"] = behind_the_filter(balanced, plants.cart_pole, 30, steps)
    harness.show(results, options.json)


if __name__ == "__main__":
    main()
