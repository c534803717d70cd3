"""Each bound on the plant: its beta, how often it fails, and the region that it lets us prove.

beta and the region are for each problem's own data, with norms of twice the mean's and
delta = 0.01. The region is given as a share of the mean's. For the failure rate, new noise is
drawn at the same inputs around a function of exactly that norm, or around a draw from the prior.
"""

import time

import numpy as np
from scipy.stats import binom, norm

import gpverify as gv
from benchmarks import harness
from benchmarks.models import NAMES, Problem
from gpverify import bounds

DELTA = 0.01
_TEST_POINTS = 300


def each_bound(gp, noise, domain, units=1.0):
    norms = [
        2 * np.sqrt(o.weights @ (o.targets - o.noise_variances * o.weights)) for o in gp.outputs
    ]
    rows = sum(len(output.inputs) for output in gp.outputs)
    stated = norms, noise * units, DELTA
    return {
        "RKHS": bounds.RKHS(*stated),
        "RKHS, kernel fixed": bounds.RKHS(*stated, kernel_fixed=True),
        "Abbasi-Yadkori": bounds.AbbasiYadkori(*stated),
        "Srinivas": bounds.Srinivas(*stated),
        "bounded noise": bounds.BoundedNoise(norms, noise * units * norm.isf(DELTA / rows / 2)),
        "noise free": bounds.NoiseFree(norms),
        "Bayesian": bounds.Bayesian(DELTA, domain),
    }


def band_of(bound, gp):
    try:
        return bound.band(gp)
    except gv.errors.ContradictionError:
        return None


def truths(gp, points, random):
    """At the points: twice the mean, whose norm is the assumed one, and a sampler of the prior."""
    roots = []
    for output in gp.outputs:
        values, vectors = np.linalg.eigh(output.kernel(points, points))
        roots.append(vectors * np.sqrt(np.maximum(values, 0)))
    return 2 * gp.mean(points), lambda: np.column_stack(
        [r @ random.normal(size=len(r)) for r in roots]
    )


def failure_counts(problem, gp, candidates, runs):
    random, noise = np.random.default_rng(0), problem.fields["noise_std"]
    inputs, kernels = gp.outputs[0].inputs, [output.kernel for output in gp.outputs]
    low, high = np.array(problem.fields["domain"]).T
    points = random.uniform(low, high, (_TEST_POINTS, len(low)))
    fixed, draw = truths(gp, np.vstack([inputs, points]), random)
    failures, refusals = dict.fromkeys(candidates, 0), dict.fromkeys(candidates, 0)
    for _ in range(runs):
        errors = random.normal(0, noise, inputs.shape)
        worlds = {"noise free": (fixed, 0), "Bayesian": (draw(), errors), "others": (fixed, errors)}
        for world, (truth, added) in worlds.items():
            model = gv.GP(inputs, truth[: len(inputs)] + added, kernels, noise)
            mean, std = model.predict(points)
            for name in [world] if world in candidates else candidates.keys() - worlds.keys():
                if (band := band_of(candidates[name], model)) is None:
                    refusals[name] += 1
                    continue
                width = np.array(band.beta) * std + band.disturbance
                failures[name] += bool((abs(truth[len(inputs) :] - mean) > width).any())
    return failures, refusals


def in_other_units(problem, units):
    fields = problem.fields
    kernels = [
        gv.kernels.SquaredExponential(output["signal_variance"] * unit**2, output["lengthscales"])
        for output, unit in zip(fields["outputs"], units, strict=True)
    ]
    return gv.GP(fields["X"], fields["Y"] * units, kernels, fields["noise_std"] * units)


def measure(name, runs):
    problem = Problem.read(name)
    system, noise, domain = problem.system(), problem.fields["noise_std"], problem.fields["domain"]
    options = {"lyapunov": problem.lyapunov(), "progress": False}
    whole = gv.certify(system, **options).certificate.region.volume
    candidates = each_bound(system.gp, noise, domain)
    units = np.geomspace(1e-4, 1e5, system.dimension)
    rescaled = in_other_units(problem, units)
    failures, refusals = failure_counts(problem, system.gp, candidates, runs)
    rows = []
    for (label, bound), twin in zip(
        candidates.items(), each_bound(rescaled, noise, domain, units).values(), strict=True
    ):
        row = {
            "problem": name,
            "bound": label,
            "runs": runs,
            "failures": failures[label],
            "refusals": refusals[label],
        }
        if (band := band_of(bound, system.gp)) is not None:
            certificate = gv.certify(system, error=bound, **options).certificate
            row["beta"] = list(band.beta)
            row["region_share"] = 0.0 if certificate is None else certificate.region.volume / whole
            row["change_with_units"] = float(abs(twin.beta(rescaled) / band.beta - 1).max())
        rows.append(row)
    return rows


def headline_certificate():
    """The Van der Pol plant, from the data to the proof."""
    problem = Problem.read("vanderpol-1000")
    whole = gv.certify(problem.system(), lyapunov=problem.lyapunov()).certificate.region.volume
    error = bounds.RKHS(norm=[6, 15], noise_std=0.02, delta=DELTA, allowance=3e-4)
    start = time.perf_counter()
    certificate = gv.certify(problem.system(), lyapunov=problem.lyapunov(), error=error).certificate
    return {
        "seconds": time.perf_counter() - start,
        "region_share": certificate.region.volume / whole,
    }


def main():
    options = harness.parser(__doc__).parse_args()
    plan = dict(zip(NAMES, [500, 500, 500, 100, 50, 200, 50, 20], strict=True))
    if options.quick:
        plan = dict.fromkeys(NAMES[:3], 100) | {"vanderpol-1000": 5}
    rows = [row for name, runs in plan.items() for row in measure(name, runs)]

    def betas(label):
        return np.concatenate([row["beta"] for row in rows if row["bound"] == label])

    gains = []
    for name in list(plan)[:5]:
        fields, gp = Problem.read(name).fields, Problem.read(name).system().gp
        for output in gp.outputs:
            gain = bounds.information_gain(
                output.kernel, fields["domain"], len(output.inputs), fields["noise_std"]
            )
            gains.append({"problem": name, "lower": gain.lower, "upper": gain.upper})
    results = {
        "bounds": rows,
        "information_gains": gains,
        "vanderpol_plant": headline_certificate(),
        "least_p_value_of_a_failure_rate": min(
            float(binom.sf(r["failures"] - 1, r["runs"], DELTA)) for r in rows
        ),
        "least_srinivas_over_default": float((betas("Srinivas") / betas("RKHS")).min()),
        "largest_fixed_over_abbasi_yadkori": float(
            (betas("RKHS, kernel fixed") / betas("Abbasi-Yadkori")).max()
        ),
        "largest_change_with_units": max(row.get("change_with_units", 0) for row in rows),
        "largest_gain_upper_over_lower": max(gain["upper"] / gain["lower"] for gain in gains),
    }
    harness.show(results, options.json)


if __name__ == "__main__":
    main()
