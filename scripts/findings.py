"""Runs one checking tool."""

import subprocess
from pathlib import Path


def findings_of(*command: str, cwd: Path | None = None) -> str:
    """What the tool printed if it failed; empty if it passed."""
    result = subprocess.run(command, check=False, capture_output=True, text=True, cwd=cwd)
    return f"{result.stdout}{result.stderr}\n" if result.returncode != 0 else ""
