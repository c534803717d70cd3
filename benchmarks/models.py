"""The trained models in `problems/`, and fresh ones of the same form."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import solve_continuous_lyapunov

import gpverify as gv

FOLDER = Path(__file__).with_name("problems")
TWO_STATES = ["pendulum-30", "pendulum-100", "vanderpol-200", "vanderpol-1000", "cogging-1500"]
NAMES = [*TWO_STATES, "cubic3-400", "pendula4-800", "pendula6-1500"]
CLAIMS = ["mean", "robust"]


@dataclass(frozen=True)
class Problem:
    """A model with a quadratic V, and a true claim about its mean and one about a band."""

    path: Path
    fields: dict[str, Any]

    @classmethod
    def read(cls, name: str, folder: Path = FOLDER) -> "Problem":
        path = folder / f"{name}.json"
        return cls(path, json.loads(path.read_text()))

    def system(self) -> gv.System:
        kernels = [
            gv.kernels.SquaredExponential(output["signal_variance"], output["lengthscales"])
            for output in self.fields["outputs"]
        ]
        gp = gv.GP(self.fields["X"], self.fields["Y"], kernels, self.fields["noise_std"])
        return gv.System(gp, targets="derivative", domain=self.fields["domain"])

    def lyapunov(self) -> gv.lyapunov.Quadratic:
        return gv.lyapunov.Quadratic(self.fields["P"])

    def band(self, claim: str) -> gv.bounds.Band | None:
        beta = self.fields["claims"][claim]["beta"]
        return gv.bounds.Band(beta) if beta else None

    def verify(self, claim: str, outer: float | None = None, **options: Any) -> gv.Result:
        """The whole proof, starting from the data."""
        levels = self.fields["claims"][claim]
        return gv.verify(
            self.system(),
            self.lyapunov(),
            inner=levels["inner"],
            outer=outer or levels["outer"],
            error=self.band(claim),
            **options,
        )


def coupled_pendula(count: int, rows: int, folder: Path) -> Problem:
    """A ring, as in `pendula6-1500`. The claim is the mean's, to half of the domain's level."""

    def field(states: np.ndarray) -> np.ndarray:
        angles, rates = states[:, 0::2], states[:, 1::2]
        pulls = -np.sin(angles) - rates + 0.2 * np.sin(np.roll(angles, 1, 1) - angles)
        return np.stack([rates, pulls], 2).reshape(states.shape)

    random, states = np.random.default_rng(count), 2 * count
    inputs = random.uniform(-2, 2, (rows, states))
    targets = field(inputs) + random.normal(0, 0.01, inputs.shape)
    linear = field(1e-7 * np.eye(states)).T / 1e-7
    lyapunov = gv.lyapunov.Quadratic(solve_continuous_lyapunov(linear.T, -np.eye(states)).round(6))
    fields = _fitted(inputs, targets, 0.01, lyapunov)
    for output in fields["outputs"]:
        output["lengthscales"] = np.minimum(output["lengthscales"], 100).tolist()
    level = 4 / np.diag(np.linalg.inv(lyapunov.P)).max()
    fields["claims"]["mean"] = {"beta": 0.0, "inner": 1.5e-4 * level, "outer": level / 2}
    problem = Problem(folder / f"pendula{states}-{rows}.json", fields)
    problem.path.write_text(json.dumps(fields))
    return problem


def fresh_problem(seed: int, states: int, rows: int, folder: Path) -> Problem:
    """Fit a random stable system with sine and quadratic terms, and claim most of its region."""
    random = np.random.default_rng(seed)
    skew = random.normal(size=(states, states))
    linear = (skew - skew.T) / 2 - np.diag(random.uniform(0.5, 1.5, states))
    inputs = random.uniform(-2, 2, (rows, states))
    angles = inputs[:, random.permutation(states)] * random.uniform(0.8, 2, states)
    bends = (np.sin(angles) - angles) * random.normal(0, 0.7, states)
    products = inputs * np.roll(inputs, 1, 1) * random.normal(0, 0.3, states)
    targets = inputs @ linear.T + bends + products + random.normal(0, 0.02, inputs.shape)
    lyapunov = gv.lyapunov.Quadratic(solve_continuous_lyapunov(linear.T, -np.eye(states)))
    fields = _fitted(inputs, targets, 0.02, lyapunov)
    problem = Problem(folder / f"fresh{states}-{rows}.json", fields)
    for name, beta in zip(CLAIMS, (0.0, 3.0), strict=True):
        band = gv.bounds.Band(beta, disturbance=1e-9)  # so that the target is the smallest set
        found = gv.certify(problem.system(), lyapunov=lyapunov, error=band).certificate.claim
        inner = max(2 * found.inner, 1e-4 * found.outer)
        fields["claims"][name] = {"beta": beta, "inner": inner, "outer": 0.95 * found.outer}
    problem.path.write_text(json.dumps(fields))
    return problem


def _fitted(
    inputs: np.ndarray, targets: np.ndarray, noise_std: float, lyapunov: gv.lyapunov.Quadratic
) -> dict[str, Any]:
    outputs = gv.fit(inputs, targets, noise_std=noise_std, prior_mean=0).outputs
    return {
        "X": inputs.tolist(),
        "Y": targets.tolist(),
        "noise_std": noise_std,
        "outputs": [
            {"signal_variance": each.kernel.variance, "lengthscales": each.kernel.lengthscales}
            for each in outputs
        ],
        "P": lyapunov.matrix,
        "domain": [(-2, 2)] * inputs.shape[1],
        "claims": {},
    }
