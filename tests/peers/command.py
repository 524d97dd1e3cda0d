"""Runs dagcut from a peer's own environment, which has only the standard library besides."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT.parent / "shared/corpus"


def dagcut(*arguments):
    command = [os.environ.get("DAGCUT", ROOT / "build/tools/dagcut"), *arguments]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output) if "--json" in arguments else output
