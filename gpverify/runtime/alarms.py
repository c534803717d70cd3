"""How a running controller reports that its certificate does not speak of this run."""

import warnings

from gpverify.errors import AssumptionWarning


class Alarms(dict[str, str]):
    """Each kind of broken assumption, with its first report. That is also a warning."""

    def report(self, kind: str, reason: str) -> None:
        if kind not in self:
            self[kind] = reason
            warnings.warn(f"The certificate no longer applies: {reason}.", AssumptionWarning, 4)
