"""What earlier runs have found, and the mutants that are spared for a stated reason."""

import json
import tomllib
from pathlib import Path

from gpverify.files import write_whole

CACHE = Path(__file__).parents[2] / ".mutants"
REASONS = "floats", "stricter", "same", "refused"


def remembered(kind, name):
    path = _path(kind, name)
    return json.loads(path.read_text()) if path.exists() else {}


def remember(kind, name, found):
    CACHE.mkdir(exist_ok=True)
    write_whole(_path(kind, name), json.dumps(found).encode())


def spared():
    """For each function, its harmless changes or "*" for all, with "reason: explanation"."""
    found = {}
    for path in sorted(Path(__file__).with_name("spared").glob("*.toml")):
        found |= tomllib.loads(path.read_text("utf-8"))
    for function, changes in found.items():
        if not all(why.partition(":")[0] in REASONS for why in changes.values()):
            raise ValueError(f"each reason for {function} must begin with one of {REASONS}")
    return found


def _path(kind, name):
    return CACHE / f"{kind}-{name.replace('/', '-')}.json"
