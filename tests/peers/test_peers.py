"""Has the real MXNet, TVM and MindSpore read what dagcut writes: `./dev test peers`.

They need different versions of NumPy, so each check runs in a virtual environment of its own.
These are made on first use, in .cache/peers or in DAGCUT_PEERS.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ENVIRONMENTS = Path(os.environ.get("DAGCUT_PEERS", HERE.parents[1] / ".cache/peers"))
REQUIREMENTS = {
    "mxnet": ["mxnet==1.9.1", "numpy<1.24"],
    # With a later FFI, this TVM crashes when it saves an expression.
    "tvm": ["apache-tvm==0.27.*", "apache-tvm-ffi<0.1.15"],
    "mindspore": ["mindspore==2.10.*"],
}


def python_with(peer):
    folder = ENVIRONMENTS / peer
    python, stamp = folder / "bin/python", folder / "requirements.txt"
    wanted = "\n".join(REQUIREMENTS[peer])
    if not stamp.exists() or stamp.read_text() != wanted:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[peer]], check=True)
        stamp.write_text(wanted)
    return python


@pytest.mark.parametrize("peer", REQUIREMENTS)
def test_the_peer_accepts_what_dagcut_writes(peer, tmp_path):
    subprocess.run([python_with(peer), HERE / f"check_{peer}.py", "-v"], cwd=tmp_path, check=True)
