import subprocess
import sys


def test_botorch_models_import_with_their_transforms():
    """Importing BoTorch changes GPyTorch's global settings, so it stays out of this process."""
    command = [sys.executable, "-m", "tests.importers.botorch_checks"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
