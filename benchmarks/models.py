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
    kernels = [
        each.kernel for each in gv.fit(inputs, targets, noise_std=0.02, prior_mean=0).outputs
    ]
    lyapunov = gv.lyapunov.Quadratic(solve_continuous_lyapunov(linear.T, -np.eye(states)))
    fields = {
        "X": inputs.tolist(),
        "Y": targets.tolist(),
        "noise_std": 0.02,
        "outputs": [
            {"signal_variance": kernel.variance, "lengthscales": kernel.lengthscales}
            for kernel in kernels
        ],
        "P": lyapunov.matrix,
        "domain": [(-2, 2)] * states,
        "claims": {},
    }
    problem = Problem(folder / f"fresh{states}-{rows}.json", fields)
    for name, beta in zip(CLAIMS, (0.0, 3.0), strict=True):
        band = gv.bounds.Band(beta, disturbance=1e-9)  # so that the target is the smallest set
        found = gv.certify(problem.system(), lyapunov=lyapunov, error=band).certificate.claim
        inner = max(2 * found.inner, 1e-4 * found.outer)
        fields["claims"][name] = {"beta": beta, "inner": inner, "outer": 0.95 * found.outer}
    problem.path.write_text(json.dumps(fields))
    return problem
