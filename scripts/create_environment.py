"""Makes a conda environment with py-rattler, for machines with no micromamba, mamba or conda.

usage: create_environment.py ENVIRONMENT.yml PREFIX
"""

import asyncio
import subprocess
import sys
from pathlib import Path

import rattler
import yaml


async def create(specification: Path, prefix: Path) -> None:
    environment = yaml.safe_load(specification.read_text(encoding="utf-8"))
    wanted = environment["dependencies"]
    packages = await rattler.solve(
        [channel for channel in environment["channels"] if channel != "nodefaults"],
        [rattler.MatchSpec(entry, strict=False) for entry in wanted if isinstance(entry, str)],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, show_progress=sys.stderr.isatty())
    for entry in wanted:
        if isinstance(entry, dict):
            pip = [str(prefix / "bin/python"), "-I", "-m", "pip"]
            subprocess.run([*pip, "install", "--quiet", *entry["pip"]], check=True)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
