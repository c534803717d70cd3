import inspect
import re

import gpverify as gv
from benchmarks import features
from benchmarks.feature_parts import catalogue, inputs
from gpverify.cli.commands import app


def test_every_command_and_public_call_is_timed():
    commands = {each.callback.__name__ for each in app.registered_commands}
    assert commands == {f.command.split()[0] for f in catalogue.FEATURES.values() if f.command}
    words = set(re.findall(r"\w+", inspect.getsource(catalogue) + inspect.getsource(inputs)))
    for module in (gv, gv.bounds, gv.control, gv.extensions):
        calls = {name for name in module.__all__ if inspect.isfunction(getattr(module, name))}
        assert calls <= words


def test_a_feature_is_timed_by_both_routes(tmp_path):
    row = features.measured("verify", 1, ["call", "command"], tmp_path)
    assert "failure" not in row
    assert min(row[f"{route}_warm"] for route in ("call", "command")) > 0
