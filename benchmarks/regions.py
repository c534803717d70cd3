"""How much of the basin each kind of Lyapunov function proves.

The basin is the starts that converge without leaving the domain, by Runge-Kutta steps on the
system itself: the formulas, or the GP's mean. Times are wall seconds on all cores.
"""

import time
from pathlib import Path

import numpy as np
from scipy.stats import qmc

import gpverify as gv
from benchmarks import harness
from benchmarks.models import Problem

SYSTEMS = {
    "van der pol 1": (["-x2", "x1 + (x1^2 - 1) * x2"], [(-2.5, 2.5), (-3.5, 3.5)], 0.99),
    "van der pol 3": (["-x2", "x1 + 3 * (x1^2 - 1) * x2"], [(-3, 3), (-6, 6)], 0.97),
    "two machines": (
        ["x2", "-0.5 * x2 - (sin(x1 + pi/3) - sin(pi/3))"],
        [(-2, 3), (-3, 1.5)],
        0.92,
    ),
}
NOISE, STEP = 0.02, 0.1


def known(name):
    return gv.System(known=SYSTEMS[name][0], targets="derivative", domain=SYSTEMS[name][1])


def runge_kutta(motion, points, step):
    first = motion(points)
    second = motion(points + step / 2 * first)
    third = motion(points + step / 2 * second)
    return step / 6 * (first + 2 * second + 2 * third + motion(points + step * third))


def learned(name, targets="derivative"):
    """A GP of 1,000 noisy samples: of dx/dt, or of its steps when sampled in time."""
    plant, random = known(name), np.random.default_rng(0)
    inputs = random.uniform(plant.domain.low, plant.domain.high, (1000, 2))
    outputs, noise = plant.motion(inputs), NOISE
    if targets == "delta":
        outputs, noise = runge_kutta(plant.motion, inputs, STEP), NOISE * STEP
    gp = gv.fit(
        inputs,
        outputs + random.normal(0, noise, inputs.shape),
        noise_std=noise,
        prior_mean=0,
        restarts=2,
    )
    return gv.System(gp, targets=targets, domain=SYSTEMS[name][1])


def basin(system, starts):
    """Which starts come near the equilibrium without leaving the domain."""
    rest = gv.certify(system, lyapunov="linearisation", progress=False).certificate
    arrived, active, points = np.zeros(len(starts), bool), np.arange(len(starts)), starts
    for _ in range(3000):
        is_home = rest.claim.lyapunov(points) < rest.claim.outer
        arrived[active[is_home]] = True
        going = ~is_home & system.domain.contains(points)
        if not going.any():
            break
        active, points = active[going], points[going]
        points = points + (
            system.motion(points)
            if system.is_discrete
            else runge_kutta(system.motion, points, 0.04)
        )
    return arrived


def timed(system, **options):
    start = time.perf_counter()
    certificate = gv.certify(system, progress=False, **options).certificate
    row = {
        "seconds": time.perf_counter() - start,
        "volume": certificate and certificate.region.volume,
    }
    return certificate, row


def shares(label, system, aims, count):
    starts = qmc.scale(qmc.Sobol(2, seed=0).random(count), *np.transpose(system.domain.intervals()))
    converges, rows = basin(system, starts), []
    for method, aim in aims.items():
        certificate, row = timed(system, lyapunov=method)
        inside = certificate.region.contains(starts) if certificate else np.zeros(count, bool)
        share = float((inside & converges).sum() / converges.sum())
        rows.append(
            {
                "case": label,
                "method": method,
                **row,
                "figure": share,
                "aim": aim,
                "outside_basin": int((inside & ~converges).sum()),
            }
        )
    return rows


def gain(label, system, **options):
    """Over the linearisation's quadratic."""
    _, plain = timed(system, lyapunov="linearisation", **options)
    _, row = timed(system, **options)
    return {
        "case": label,
        "method": "auto",
        **row,
        "figure": row["volume"] / plain["volume"],
        "aim": 1.5,
    }


def real_pendulum(log):
    system = gv.fit_logs(log, ["angle", "rate"], time="time", run="run")
    certificate, row = timed(system)
    states = np.loadtxt(log, delimiter=",", skiprows=1)[:, 2:]
    return {
        "case": "recorded states of a real pendulum",
        "method": "auto",
        **row,
        "figure": float(certificate.region.contains(states).mean()),
        "aim": 0.8,
    }


def main():
    flags = harness.parser(__doc__)
    default = Path(__file__).parents[2] / "shared" / "data" / "pendulum_freeswing" / "swing.csv"
    flags.add_argument("--swing", type=Path, default=default, help="the real pendulum's log")
    options = flags.parse_args()
    count, rows = 2**12 if options.quick else 2**14, []
    for name, (_, _, aim) in SYSTEMS.items():
        rows += shares(f"{name}, known", known(name), {"auto": aim}, count)
    if not options.quick:
        for name, (_, _, aim) in SYSTEMS.items():
            others = (
                {"linearisation": 0, "quadratic": 0, "sos": 0.9} if name == "van der pol 1" else {}
            )
            rows += shares(f"{name}, GP", learned(name), {"auto": aim} | others, count)
        rows += shares(
            "van der pol 1, GP, sampled",
            learned("van der pol 1", "delta"),
            {"bellman": 0.85},
            count,
        )
        plant = gv.bounds.RKHS(norm=[6, 15], noise_std=NOISE, delta=0.01, allowance=3e-4)
        rows.append(
            gain(
                "vanderpol-1000, plant, over the quadratic",
                Problem.read("vanderpol-1000").system(),
                error=plant,
            )
        )
        rows += [
            gain(f"{name}, over the quadratic", Problem.read(name).system())
            for name in ("cubic3-400", "pendula4-800")
        ]
        if options.swing.exists():
            rows.append(real_pendulum(options.swing))
    missed = [
        f"{row['case']} ({row['method']})"
        for row in rows
        if row["figure"] < row["aim"] or row["seconds"] > 40
    ]
    harness.show({"cases": rows, "missed": missed}, options.json)


if __name__ == "__main__":
    main()
