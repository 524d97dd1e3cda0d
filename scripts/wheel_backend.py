"""The build backend that pip calls: meson-python, with a toolchain before it and bundling after.

The compiler and the C++ libraries come from the environment that DAGCUT_ENV names, or else from a
temporary one with what environment.yml lists above its "# Tests" line.
"""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mesonpy
from bundle_libraries import make_self_contained
from create_environment import create


def create_toolchain(folder: Path) -> Path:
    specification = folder / "environment.yml"
    needed, _ = Path("environment.yml").read_text(encoding="utf-8").split("  # Tests", 1)
    specification.write_text(needed, encoding="utf-8")
    print("Fetching the compiler and libraries from conda-forge", flush=True)
    asyncio.run(create(specification, folder / "environment"))
    return folder / "environment"


@contextmanager
def toolchain() -> Iterator[Path]:
    """Yields its prefix. Each hook has a process of its own, so the variables are left set."""
    with tempfile.TemporaryDirectory(prefix="dagcut-toolchain-") as folder:
        prefix = Path(os.environ.get("DAGCUT_ENV") or create_toolchain(Path(folder))).resolve()
        os.environ.update(
            MESON=shutil.which("meson") or "meson",  # The one that pip installed.
            PATH=f"{prefix}/bin:{os.environ['PATH']}",
            CC="ccache gcc",
            CXX="ccache g++",
            CCACHE_SLOPPINESS="pch_defines,time_macros",
            CCACHE_BASEDIR=str(Path.cwd()),
            BOOST_ROOT=str(prefix),
            CMAKE_PREFIX_PATH=str(prefix),
            PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig:{prefix}/share/pkgconfig",
        )
        if "DAGCUT_ENV" not in os.environ:
            os.environ["CCACHE_DISABLE"] = "1"  # No later build would have the same paths.
        yield prefix


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with toolchain() as prefix, tempfile.TemporaryDirectory() as folder:
        built = Path(folder, mesonpy.build_wheel(folder, config_settings))
        return make_self_contained(built, prefix, Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: dict[str, Any] | None = None) -> str:
    with toolchain():
        return str(mesonpy.build_sdist(sdist_directory, config_settings))
