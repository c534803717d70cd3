"""Every notebook runs from top to bottom, shows its pictures, and is stored without outputs."""

import sys
from pathlib import Path

import nbformat
import pytest
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_notebooks_are_found():
    assert NOTEBOOKS


@each_notebook
def test_a_notebook_is_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))


@each_notebook
def test_a_notebook_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    kernel = AsyncKernelManager(kernel_name="python3")
    kernel.kernel_spec.argv[0] = sys.executable  # whichever interpreter the user has registered
    NotebookClient(notebook, km=kernel, timeout=600).execute(cwd=str(tmp_path), cleanup_kc=True)

    for output in (output for cell in code_cells(notebook) for output in cell.outputs):
        assert output.output_type != "error", output.evalue  # a failed display does not raise
        data = output.get("data", {})
        if data.get("text/plain", "").endswith(" Axes>"):
            assert set(data) != {"text/plain"}, "a figure was shown as text alone"
