"""The three scenarios of Umlauft's thesis, on its pendulum."""

import warnings

import numpy as np

import gpverify as gv
from gpverify.api.tracking_certificate import Controller
from gpverify.control import OnlineGP, identify, simulate, track, unproved_tracker
from gpverify.control.examples import pendulum

KERNEL, START, DOMAIN = gv.kernels.SquaredExponential(25, 5), (3, 2), [(-6, 8), (-8, 6)]
LOOP = {"order": 2, "gain": 1, "pole": 1, "domain": DOMAIN}
GROWING = {"reference": "0.2*t*sin(t)", "budget": 10}


def true_g(state):
    return 1 + np.sin(state[1] / 2) / 2


def first(refit_every):
    """f and g from a reading every 0.5 s, while the reference steps from 1 to 0."""
    random, state, rows, fitted = np.random.default_rng(0), np.array(START, float), [], None
    push, kernels = 0.0, [gv.kernels.SquaredExponential(1, 2)] * 2
    for index in range(40):
        reading = pendulum.f(state)[0] + true_g(state) * push + random.normal(0, 1e-3)
        rows.append([*state, push, reading])
        table = np.array(rows)
        refits = index >= 5 and (index + 1) % refit_every == 0
        fitted = identify(
            *np.hsplit(table, [2, 3]),
            prior_g=2,
            noise_std=1e-3,
            kernels=None if refits else kernels,
        )
        kernels = fitted.kernels
        controller = unproved_tracker(
            fitted, reference="1 - 1/(1 + exp(-20*(t - 10)))", period=0.01, **LOOP
        )
        run = simulate(controller, pendulum.f, state, 0.5, g=true_g, start_time=0.5 * index)
        state, push = run.states[-1], run.inputs[-1, 0]
    states = table[:, :2]
    visited = np.column_stack([states.min(0), states.max(0)])
    return {
        "points": len(rows),
        "f_error": float(np.median(abs(fitted.f(states)[0] - pendulum.f(states.T)[0]))),
        "g_error": float(np.median(abs(fitted.g(states)[0] - true_g(states.T)))),
        "worst_f_error": float(abs(fitted.f(states)[0] - pendulum.f(states.T)[0]).max()),
        "worst_g_error": float(abs(fitted.g(states)[0] - true_g(states.T)).max()),
        "proved_least_g": fitted.least_g(visited),
        "final_error": float(abs(run.errors[-1]).max()),
    }


class AsPrinted(Controller):
    """7 sigma in plain floats, with a noise variance of 1e-14. It is a band, and proves nothing."""

    def _estimates(self, point):
        return [(mean, 7 * std) for mean, std in (model.predict(point) for model in self.models)]

    def _fresh_model(self, joint):
        return OnlineGP(KERNEL, 2, 1e-7)


def unwatched(controller, duration):
    """The pendulum's f does not keep to this band, and the controller would say so."""
    with warnings.catch_warnings(action="ignore", category=gv.errors.AssumptionWarning):
        return simulate(controller, pendulum.f, START, duration, step=0.05)


def as_printed(duration, seed=0, **options):
    options = {"dead_band": 1e-5, "margin": 1} | options
    draft = unproved_tracker(KERNEL, error=gv.bounds.Band(7), g=pendulum.g, **LOOP, **options)
    controller = AsPrinted(draft.law, draft.system)
    controller.reset(seed)
    return unwatched(controller, duration)


def surrogate():
    """A function of known norm near the pendulum's f, which itself has no finite one."""
    sites = np.stack(np.meshgrid(np.linspace(-3, 5, 17), np.linspace(-3, 3, 5)), -1).reshape(-1, 2)
    gram, values = KERNEL(sites, sites), pendulum.f(sites.T)[0]
    weights = np.linalg.solve(gram + 2e-4 * np.eye(len(sites)), values)
    norm = float(np.ceil(np.sqrt(weights @ gram @ weights)))
    return (
        (lambda state: KERNEL(state[None], sites) @ weights),
        norm,
        abs(gram @ weights - values).max(),
    )


def proved(duration, seeds=(0,), **options):
    """Runs of a certified controller on the surrogate."""
    plant, norm, _ = surrogate()
    error, loop = gv.bounds.NoiseFree(norm), LOOP | {"domain": [(-12, 12)] * 2}
    result = track(
        KERNEL,
        error=error,
        g=pendulum.g,
        start=START,
        dead_band=1e-3,
        period=1e-3,
        **loop,
        **options,
    )
    certificate, runs = result.certificate, []
    for seed in seeds:
        certificate.controller.reset(seed)
        runs.append(simulate(certificate.controller, plant, START, duration))
    return {
        "events": float(np.mean([len(run.events) for run in runs])),
        "alarms": sum(len(run.alarms) for run in runs),
        "bound": certificate.tracking_bound[0],
        "final_error": max(abs(run.errors[-1, 0]) for run in runs),
    }


def second(is_quick):
    on_event = as_printed(30, reference="sin(t)")
    clocked = unproved_tracker(
        KERNEL, error=gv.bounds.Band(7), g=pendulum.g, reference="sin(t)", interval=0.5, **LOOP
    )
    on_time = unwatched(clocked, 29.99)
    _, norm, gap = surrogate()
    return {
        "events": len(on_event.events),
        "time_triggered": len(on_time.events),
        "final_error": float(abs(on_event.errors[-1]).max()),
        "bound": "beta = 7 is a band, not a probability; simulated only",
        "valid": proved(10 if is_quick else 30, reference="sin(t)")
        | {"norm": norm, "gap_to_f": gap},
    }


def third(seeds):
    entropy = len(as_printed(12, forgetting="entropy", **GROWING).events)
    at_random = [len(as_printed(12, seed, forgetting="random", **GROWING).events) for seed in seeds]
    valid = {
        "entropy": proved(12, forgetting="entropy", horizon=12, **GROWING),
        "random": proved(12, seeds, forgetting="random", horizon=12, **GROWING),
    }
    return {
        "entropy": entropy,
        "random": at_random,
        "entropy_over_random": entropy / np.mean(at_random),
        "valid": valid,
        "valid_entropy_over_random": valid["entropy"]["events"] / valid["random"]["events"],
    }
