"""Slightly false claims. Each kind of claim has a module here, with `trials(random, folder)`."""

import json
from typing import NamedTuple

import numpy as np

import gpverify as gv


class Trial(NamedTuple):
    kind: str
    is_true: bool  # a false claim is confirmed by the oracle; a true one is only likely
    verdict: str


def past(random):
    """A factor that is just above 1."""
    return 1 + 10 ** random.uniform(-13, -3)


def crowded(random, rows, unit):
    """The rows, with the first one moved very near to the last."""
    beside = rows[-1] + unit * 10 ** random.uniform(-9, -2) * random.normal(size=rows.shape[1])
    return np.vstack([beside, rows[1:]])


class Saved:
    """A certificate's file, to be checked as it is or after one edit."""

    def __init__(self, certificate, folder):
        self._path = folder / "trial.cert"
        certificate.save(self._path)
        self._original = self._path.read_text()

    def verdict(self, *keys, **fields):
        """With these fields replaced in the object that the keys lead to."""
        part = document = json.loads(self._original)
        for key in keys:
            part = part[key]
        part.update(fields)
        self._path.write_text(json.dumps(document))
        return gv.check(self._path).verdict
