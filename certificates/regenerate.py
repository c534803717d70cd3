"""Write the gallery, and the README's picture. Run it as `make gallery`."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

import gpverify as gv
from gpverify.bounds import RKHS, Band, NoiseFree
from gpverify.kernels import SquaredExponential

FOLDER = Path(__file__).parent
NAMES = {"states": ["angle", "rate"], "units": ["rad", "rad/s"]}


def pendulum(rows: int = 60, noise_std: float = 0.02) -> gv.System:
    random = np.random.default_rng(0)
    states = random.uniform(-3, 3, (rows, 2)).round(2)
    rates = np.c_[states[:, 1], -np.sin(states[:, 0]) - 0.8 * states[:, 1]]
    rates = (rates + random.normal(0, noise_std, rates.shape)).round(3)
    gp = gv.GP(states, rates, SquaredExponential(25, 3), noise_std=noise_std)
    return gv.System(gp, targets="derivative", domain=[(-3, 3)] * 2, **NAMES)


def cubic() -> gv.System:
    known = ["-x1 + x2 - x1^3", "-x1 - x2^3"]
    return gv.System(known=known, targets="derivative", domain=[(-1, 1)] * 2)


def one_exact_row() -> gv.System:
    gp = gv.GP([[0, 0]], [[0, 0]], SquaredExponential(1, 1), noise_std=0)
    return gv.System(gp, targets="next", domain=[(-5, 5)] * 2)


def motion(form: str) -> gv.Certificate:
    times = np.linspace(0, 1, 30)
    paths = [np.c_[4 * (1 - times), (1 - times) * np.sin(5 * times) * size] for size in (1, 1.3)]
    return gv.stabilize(paths, form=form, states=["x", "y"], units=["m", "m"]).certificate


def chain() -> gv.Result:
    wide = gv.verify(cubic(), "x1^2 + x2^2", inner=0.2, outer=0.9)
    local = gv.certify(cubic(), lyapunov="linearisation")
    return gv.chain(wide.certificate, local.certificate)


def held() -> gv.Result:
    angles = np.linspace(-2, 2, 9)[:, None]
    upright = gv.System(
        gv.GP(angles, np.sin(angles), SquaredExponential(1, 1.5), noise_std=0.003),
        targets="derivative",
        domain=[(-2, 2)] * 2,
        inputs=["torque"],
        known=["rate", "torque - 0.5 * rate"],
        features=["angle"],
        learned=["rate"],
        **NAMES,
    )
    return gv.control.synthesize(upright, input_limits=0.6, error=Band(2), period=0.02)


def tracking() -> gv.Result:
    return gv.control.track(
        SquaredExponential(1, 1),
        reference="sin(t)",
        order=2,
        domain=[(-3, 3)] * 2,
        start=[0.5, 0],
        gain=5,
        pole=2,
        dead_band=0.1,
        period=0.002,
        error=NoiseFree(norm=3),
        **NAMES,
    )


def tube() -> gv.Result:
    gp = pendulum().gp
    states = gp.outputs[0].inputs
    steps = gv.GP(states, (0.3 * gp.mean(states)).round(3), SquaredExponential(2, 3), 0.005)
    system = gv.System(steps, targets="delta", domain=[(-3, 3)] * 2, time_step=0.3, **NAMES)
    return gv.reach(system, [(1.4, 1.6), (-0.1, 0.1)], 20, error=Band(3))


GALLERY: dict[str, Callable[[], gv.Result | gv.Certificate]] = {
    "region-mean": lambda: gv.certify(pendulum(), lyapunov="quadratic"),
    "region-band": lambda: gv.certify(pendulum(), lyapunov="quadratic", error=Band(3)),
    "region-plant": lambda: gv.certify(
        pendulum(200),
        lyapunov="quadratic",
        error=RKHS(norm=5, noise_std=0.02, delta=0.01, allowance=1e-3),
    ),
    "chain": chain,
    "global": lambda: gv.certify(cubic(), lyapunov="sos"),
    "motion": lambda: motion("deterministic"),
    "noisy-motion": lambda: motion("stochastic"),
    "ultimate-bound": lambda: gv.ultimate_bound(one_exact_row()),
    "covering": lambda: gv.plan_measurements(one_exact_row(), method="covering"),
    "planned": lambda: gv.plan_measurements(pendulum(30, 0.05), error=Band(3), within=0.2),
    "held": held,
    "tracking": tracking,
    "tube": tube,
}


def write_gallery(folder: Path) -> None:
    for name, make in GALLERY.items():
        made = make()
        certificate = made.certificate if isinstance(made, gv.Result) else made
        if certificate is None:
            raise RuntimeError(f"{name} was not proved: {made}")
        certificate.save(folder / f"{name}.cert")


if __name__ == "__main__":
    write_gallery(FOLDER)
    figure = gv.certify(pendulum(200, 0.01)).plot()
    figure.set_size_inches(6.4, 4)
    figure.savefig(FOLDER.parent / "docs" / "pendulum.png", dpi=80, metadata={"Software": None})
