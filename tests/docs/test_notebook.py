"""The example notebook runs from top to bottom."""

import os
import sys
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import nbformat
import numpy as np
import pytest
from matplotlib.image import imread
from nbclient import NotebookClient

from helpers import ROOT

PATH = ROOT / "examples" / "dataframe-to-arviz.ipynb"


def test_the_notebook_is_valid_and_stored_without_outputs():
    notebook = nbformat.read(PATH, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.stack
@pytest.mark.slow
def test_the_notebook_goes_from_a_dataframe_to_arviz(tmp_path, monkeypatch):
    # The kernel is started as `python`, which must be this environment's.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(PATH, as_version=4)
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = {cell.id: cell.outputs for cell in notebook.cells if cell.cell_type == "code"}

    def shown(cell, kind):
        return "".join(each.get("data", {}).get(kind, "") for each in outputs[cell])

    for method in ("evidence", "map", "bootstrap", "hmc"):
        assert method in shown("compare", "text/plain")
    assert "failed" not in shown("compare", "text/plain")
    assert "Error bars for stopping_m" in shown("report", "text/html")
    assert "r_hat" in shown("summary", "text/plain")
    assert len(outputs["plot"]) == 1
    assert shown("text", "text/plain").startswith("stopping_m from speed_kmh, by evidence")
    for cell in ("plot", "bands", "forest", "trace"):
        pixels = imread(BytesIO(b64decode(shown(cell, "image/png"))))[..., :3]
        # Empty axes are black, white and grey.
        assert np.mean(np.ptp(pixels, axis=-1) > 0.1) > 0.001, cell
    assert "Error bars for stopping_m" in (tmp_path / "braking/report.html").read_text("utf-8")
