"""Each public feature: what grows tenfold, its call, and its command if it has one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import gpverify as gv
from benchmarks.feature_parts import inputs
from benchmarks.feature_parts.inputs import DOMAIN, PLANT, TRACKING, model, samples, system


class Feature(NamedTuple):
    """Calls and commands run in a folder with the `files` and those that the command names."""

    grows: str
    call: Callable | None
    command: str = ""
    files: tuple[str, ...] = ()


def band():
    return gv.bounds.Band(3)


def points(count):
    return samples(count)[0]


def certifying(method):
    command = f"certify model.json --lyapunov {method}"
    return Feature("rows", lambda size: gv.certify(system(size), lyapunov=method), command)


def from_sklearn(size):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    regressor = GaussianProcessRegressor(30 * kernels.RBF([2.5, 6]), alpha=4e-4, optimizer=None)
    return gv.import_model(regressor.fit(*samples(300 * size)))


def from_botorch(size):
    import torch
    from botorch.models import SingleTaskGP

    return gv.import_model(
        SingleTaskGP(*map(torch.tensor, samples(300 * size, domain=[(0, 1)] * 2)))
    )


def verified(size):
    square = gv.lyapunov.Quadratic([[1.8, 0.5], [0.5, 1.4]])
    return gv.verify(system(size), square, inner=0.05, outer=1, error=band())


def every_beta(size):
    gp, bounds = model(size), gv.bounds
    random = [bounds.NoiseEnergy, bounds.Mixture, bounds.AbbasiYadkori, bounds.Srinivas]
    others = [bounds.BoundedNoise(12, 0.1), bounds.Bayesian(0.01, DOMAIN)]
    betas = [each.beta(gp) for each in [*(kind(**PLANT) for kind in random), *others]]
    return betas, bounds.realised_information_gain(gp)


def closed_forms(size):
    bounds, kernel = gv.bounds, gv.kernels.Matern(1, 1)
    rate = bounds.learning_rate(kernel, DOMAIN, 1000 * size, 0.1, 0.01)
    return rate, bounds.lambert_radius(2, size, 1), bounds.covering_requirement(2, size, 1).points


def tracked(size):
    error = gv.bounds.NoiseFree(3)
    options = {"dead_band": 0.1, "error": error, "domain": [(-3, 3)] * 2, "period": 1e-3 / size}
    return gv.control.track(gv.kernels.SquaredExponential(1, 1), **TRACKING, **options)


def tracked_with_model(size):
    gp = gv.GP.from_outputs((whole := model(size)).outputs[1:], whole.origin)
    return gv.control.track(gp, **TRACKING, error=band(), domain=DOMAIN, period=1e-3)


def tracked_run(size):
    options = {"reference": "sin(t)", "order": 2, "gain": 5, "dead_band": 0.1, "period": 1e-3}
    controller = gv.control.unproved_tracker(
        gv.kernels.SquaredExponential(1, 1), domain=DOMAIN, error=gv.bounds.NoiseFree(3), **options
    )
    return gv.control.simulate(controller, lambda x: np.exp(-x @ x / 2), [0.5, 0], 2 * size)


def online(size):
    gp = gv.control.OnlineGP(gv.kernels.Matern(1, 1), 2, 0.02)
    for point, reading in zip(*samples(200 * size), strict=True):
        gp.add(point, reading[1])
        gp.predict(point)


def identified(size):
    rows, readings = samples(
        100 * size, lambda r: np.sin(r[:, 0]) + 2 * r[:, 2], [*DOMAIN, (-1, 1)]
    )
    found = gv.control.identify(rows[:, :2], rows[:, 2], readings, prior_g=1.5, noise_std=0.02)
    return found.least_g(DOMAIN)


def chained_integrators(size):
    gp = gv.GP.from_outputs((whole := model(size)).outputs[1:], whole.origin)
    return gv.control.stabilize_chain(gp, domain=DOMAIN, error=band(), input_limit=5, period=0.01)


def margins(size):
    given = gv.load("along.cert")
    return gv.control.admissible_gains(given), gv.control.largest_reliability(given)


def filtered(size):
    controller = gv.load("held.cert").controller
    return [controller.filter(state, controller(state)) for state in 0.02 * points(1000 * size)]


def simulated(reading, **options):
    return Feature(
        "steps",
        lambda size: gv.extensions.simulate(inputs.steps(1), [1, 0], 20 * size, reading, **options),
    )


def team(size):
    times, kernel = np.linspace(0, 10, 40 * size), gv.kernels.SquaredExponential(4, 2)
    models = [gv.GP(own, np.sin(own), kernel, 0.02) for own in np.split(times, 2)]
    return gv.extensions.Team(models, [0, 0], gain=5, coupling=10).simulate([0, 0], times)


def scenarios(size):
    plan = gv.extensions.plan_scenarios(inputs.driven(size, 0.2), [0.3, 0], 10, input_limits=1)
    return plan.bound(risk=0.05, confidence=0.999)


def coefficients(size):
    shares = np.random.default_rng(0).uniform(0.8, 1, (20 * size, 30, 2))
    return gv.extensions.CoefficientModel(np.cumprod(shares, 1), "beta").simulate([1, 1], 100)


def bound_checked(size):
    error = gv.bounds.Mixture(2, 0.1, 0.01 / size)
    gv.testing.check_bound(error.width, norm=2, noise_std=0.1, delta=error.delta)


_PLANT_FLAGS = "--norm 12 --noise-std 0.02 --delta 0.01 --allowance 1e-4 --kernel-fixed"
_TRACK = "track --reference sin(t) --order 2 --pole 2 --gain 5 --start 0.5,0"

FEATURES = {
    "demo": Feature("", None, "demo"),
    "GP": Feature("rows", lambda size: model(size).predict(points(100))),
    "predict": Feature("points", lambda size: model(1).predict(points(10_000 * size))),
    "fit": Feature("rows", lambda size: gv.fit(*samples(300 * size))),
    "fit from a log": Feature(
        "rows",
        lambda size: gv.fit_logs(["log.csv"], ["x", "v"], time="time", run="run"),
        "fit log.csv --states x,v --time time --run run -o fitted.json",
    ),
    "import, scikit-learn": Feature("rows", from_sklearn),
    "import, BoTorch": Feature("rows", from_botorch),
    "save and load": Feature(
        "rows", lambda size: (system(size).save("a.json"), gv.System.load("a.json"))
    ),
    "equilibria": Feature("rows", lambda size: gv.equilibria(system(size)), "inspect model.json"),
    "certify, mean": certifying("auto"),
    "certify, band": Feature(
        "rows", lambda size: gv.certify(system(size), error=band()), "certify model.json --beta 3"
    ),
    "certify, plant": Feature(
        "rows",
        lambda size: gv.certify(system(size), error=gv.bounds.RKHS(**PLANT, kernel_fixed=True)),
        f"certify model.json {_PLANT_FLAGS}",
    ),
    "certify, Matern band": Feature(
        "rows",
        lambda size: gv.certify(inputs.rough(size), error=band()),
        "certify rough.json --beta 3",
    ),
    "certify, steps": Feature(
        "rows",
        lambda size: gv.certify(inputs.steps(size), error=band()),
        "certify steps.json --beta 3",
    ),
    "certify, closed loop": Feature(
        "rows",
        lambda size: gv.certify(
            inputs.driven(size).with_controller("clip(-2*x1-x2,-1,1)"), avoid="x2>=1"
        ),
        "certify driven.json --control clip(-2*x1-x2,-1,1) --avoid x2>=1",
    ),
    **{
        f"certify, {each}": certifying(each)
        for each in ("linearisation", "quadratic", "sos", "bellman")
    },
    "verify": Feature("rows", verified, "run verify.toml", ("model.json",)),
    "chain": Feature(
        "rows",
        lambda size: gv.chain(gv.load("wide.cert"), gv.load("local.cert")),
        "chain wide.cert local.cert -o both.cert",
    ),
    "reach": Feature(
        "steps",
        lambda size: gv.reach(inputs.steps(1), [(0.9, 1.1), (-0.1, 0.1)], 10 * size, error=band()),
        "reach fixed-steps.json --start 1,0 --within 0.1 --steps {size}0 --beta 3",
    ),
    "check": Feature("rows", lambda size: gv.check("plant.cert"), "check plant.cert"),
    "check, exact": Feature(
        "rows", lambda size: gv.check("wide.cert", exact=True), "check wide.cert --exact"
    ),
    "report": Feature(
        "rows", lambda size: gv.load("plant.cert").report("plant.html"), "report plant.cert"
    ),
    "contains": Feature(
        "points",
        lambda size: gv.load("plant.cert").region.contains(points(10_000 * size)),
        files=("plant.cert",),
    ),
    "largest norm": Feature(
        "rows", lambda size: gv.load("plant.cert").largest_norm(), files=("plant.cert",)
    ),
    "every beta": Feature("rows", every_beta),
    "width": Feature(
        "points", lambda size: gv.bounds.RKHS(**PLANT).width(model(1), points(1000 * size))
    ),
    "largest width": Feature(
        "rows", lambda size: gv.bounds.RKHS(**PLANT).largest_width(model(size), DOMAIN)
    ),
    "information gain": Feature(
        "rows",
        lambda size: gv.bounds.information_gain(
            gv.kernels.SquaredExponential(1, 1), DOMAIN, 100 * size, 0.1
        ),
    ),
    "variance near data": Feature(
        "points", lambda size: gv.bounds.variance_near_data(model(1), points(1000 * size))
    ),
    "closed forms": Feature("variance", closed_forms),
    "stabilize": Feature(
        "samples",
        lambda size: gv.stabilize(inputs.demonstrations(size)),
        "stabilize demonstrations.npy",
    ),
    "stabilize, with noise": Feature(
        "samples",
        lambda size: gv.stabilize(inputs.demonstrations(size), form="stochastic"),
        "stabilize demonstrations.npy --form stochastic",
    ),
    "motion's steps": Feature(
        "states",
        lambda size: list(map(gv.load("motion.cert").controller, points(200 * size))),
        files=("motion.cert",),
    ),
    "ultimate bound": Feature(
        "rows",
        lambda size: gv.ultimate_bound(inputs.sparse(size), [0, 0]),
        "bound sparse.json --centre 0,0",
    ),
    "plan": Feature(
        "rows",
        lambda size: gv.plan_measurements(system(size), error=band(), within=0.03 / size**0.5),
        "plan model.json --beta 3 --within {within}",
    ),
    "track": Feature(
        "sample rate",
        tracked,
        f"{_TRACK} --dead-band 0.1 --variance 1 --lengthscales 1 --norm 3 --noise-bound 0 "
        "--domain=-3,3,-3,3 --period {period}",
    ),
    "track, fixed model": Feature(
        "rows",
        tracked_with_model,
        f"{_TRACK} --model model.json --beta 3 --domain=-2,2,-2.5,2.5 --period 0.001",
    ),
    "tracking run": Feature("seconds", tracked_run),
    "online GP": Feature("rows", online),
    "identify": Feature("rows", identified),
    "synthesize": Feature(
        "rows",
        lambda size: gv.control.synthesize(
            inputs.driven(size), input_limits=1, error=band(), period=0.01
        ),
        "synthesize driven.json --input-limit 1 --beta 3 --period 0.01",
    ),
    "follow data": Feature(
        "rows",
        inputs.along_data,
        "synthesize model.json --method follow-data --input-limit 8 --beta 2 --period 0.002",
    ),
    "stabilize a chain": Feature(
        "rows",
        chained_integrators,
        "synthesize model.json --method chain --input-limit 5 --beta 3 --period 0.01",
    ),
    "margins": Feature("rows", margins, "margins along.cert"),
    "law and filter": Feature("states", filtered, files=("held.cert",)),
    "matched moments": Feature(
        "rows", lambda size: gv.extensions.matched_moments(inputs.steps(size), [1, 0], 0.01)
    ),
    "simulate, belief": simulated("belief", covariance=0.01),
    "simulate, stochastic": simulated("stochastic", runs=200),
    "simulate, scenario": simulated("scenario", runs=200),
    "team": Feature("samples", team),
    "variability": Feature(
        "samples",
        lambda size: gv.extensions.Variability(inputs.demonstrations(size)).stiffness(
            [0.5], least=50, most=1000
        ),
    ),
    "plan scenarios": Feature("rows", scenarios),
    "track paths": Feature(
        "samples", lambda size: gv.extensions.track_paths(inputs.demonstrations(size))
    ),
    "coefficients": Feature("runs", coefficients),
    "check a bound": Feature("1 / delta", bound_checked),
}


def arguments(feature, size):
    return feature.command.format(size=size, period=1e-3 / size, within=0.03 / size**0.5).split()
