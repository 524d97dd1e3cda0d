"""Makes a conda environment with py-rattler, for machines with no micromamba, mamba or conda.

usage: create_environment.py ENVIRONMENT.yml PREFIX
"""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(specification: Path, prefix: Path) -> None:
    environment = yaml.safe_load(specification.read_text(encoding="utf-8"))
    packages = await rattler.solve(
        [channel for channel in environment["channels"] if channel != "nodefaults"],
        [rattler.MatchSpec(package, strict=False) for package in environment["dependencies"]],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
