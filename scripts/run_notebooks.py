"""Executes notebooks and stores their outputs. Run ``python -m scripts.run_notebooks [FILES]``."""

import base64
import io
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from PIL import Image

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
# At the default, collecting garbage takes a third of the time of importing and tracing.
_SELDOM_COLLECT = "import gc; gc.set_threshold(1_000_000); del gc"


def executed(path: Path) -> nbformat.NotebookNode:
    """Return a notebook with new outputs, run in a scratch folder and without progress bars."""
    notebook, start = nbformat.read(path, 4), [f"--IPKernelApp.exec_lines={_SELDOM_COLLECT}"]
    client = NotebookClient(notebook, timeout=900, record_timing=False, extra_arguments=start)
    with TemporaryDirectory() as folder:
        return client.execute(cwd=folder, env=os.environ | {"TQDM_DISABLE": "1"})


def _shrink(data: dict[str, str]) -> None:
    """Give a picture a palette, which takes a third of the space."""
    if "image/png" in data:
        picture, small = Image.open(io.BytesIO(base64.b64decode(data["image/png"]))), io.BytesIO()
        picture.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(
            small, "png", optimize=True
        )
        data["image/png"] = base64.b64encode(small.getvalue()).decode()


if __name__ == "__main__":
    for each in map(Path, sys.argv[1:] or NOTEBOOKS):
        notebook = executed(each)
        for cell in notebook.cells:
            for output in cell.get("outputs", []):
                _shrink(output.get("data", {}))
        nbformat.write(notebook, each)
