"""dagcut.torch beside torch's own partitioner, in the environment that has PyTorch."""

import os
import subprocess
from pathlib import Path


def main() -> None:
    figures = Path(__file__).with_name("torch_figures.py")
    subprocess.run([os.environ["DAGCUT_TORCH_PYTHON"], figures], check=True)
