"""Runs programs as a user would: outside the checkout, with no conda environment active."""

import os
import subprocess
from pathlib import Path

import onnx

ROOT = Path(__file__).resolve().parents[2]
TOOLCHAIN = Path(os.environ["DAGCUT_ENV"])
RESNET = Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx"

SET_BY_DEV = ("CONDA_", "DAGCUT_", "PYTHON", "BOOST_", "CMAKE_", "PKG_CONFIG_", "CC=", "CXX=")
PLAIN = {
    name: value for name, value in os.environ.items() if not f"{name}=".startswith(SET_BY_DEV)
} | {"PATH": ":".join(p for p in os.get_exec_path() if not Path(p).is_relative_to(TOOLCHAIN))}


def run(*command, cwd, env=PLAIN):
    """The standard output of a run that must succeed."""
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout[-5000:] + result.stderr[-5000:]
    return result.stdout
