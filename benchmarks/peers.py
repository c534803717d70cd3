"""Other verifiers, through the runners in a folder of baselines."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


@dataclass
class Peer:
    """A runner. It is dropped if it cannot start, or after two time-outs in a row."""

    runner: Path
    timeout: float
    status: str = "ran"
    timed_out: list[bool] = field(default_factory=list)

    def seconds(self, problem: Path, claim: str) -> float | None:
        """CPU seconds to prove the claim, with a time-out counted as the limit."""
        if self.status != "ran":
            return None
        command = [
            sys.executable,
            "-B",
            self.runner,
            problem,
            claim,
            "--timeout",
            str(self.timeout),
        ]
        run = subprocess.run(command, capture_output=True, text=True, env=os.environ | ONE_THREAD)
        if run.returncode:
            self.status = "absent"
            return None
        answer = json.loads(run.stdout.splitlines()[-1])
        is_late = answer.get("stopped") == "timeout" or answer["seconds"] >= self.timeout
        if not is_late and answer["verdict"] != "proved":
            self.status = f"dropped: {answer['verdict']} on a true claim"
            return None
        self.timed_out.append(is_late)
        if self.timed_out[-2:] == [True, True]:
            self.status = "dropped after two time-outs"
        return self.timeout if is_late else float(answer["seconds"])
