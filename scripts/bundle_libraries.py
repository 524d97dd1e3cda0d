"""Puts the shared libraries that a wheel needs into it, where no other package can meet them.

Private file names, which are all that auditwheel gives, are not enough. The loader prefers any
symbol that was loaded globally, as torch's are, and merges C++ inline statics across the whole
process. Two copies of protobuf, ONNX or libstdc++ would share half their state. So each bundled
symbol is renamed too.
"""

import json
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

LIBRARIES = "dagcut.libs"
# How the names start that are looked up with dlsym.
ENTRY_POINTS = ("PyInit_", "dagcut_plugin", "CreateEpFactories", "ReleaseEpFactory")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@cache
def binutil(name: str) -> str:
    """The toolchain's copy, which is not on the path."""
    return run("gcc", f"-print-prog-name={name}").strip()


def is_binary(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


def needed_by(binary: Path) -> list[str]:
    return run("patchelf", "--print-needed", binary).split()


def libraries_under(prefix: Path, binaries: Iterable[Path]) -> dict[str, Path]:
    """All that the binaries load from `prefix`, by the name under which they ask for it."""
    found: dict[str, Path] = {}
    waiting = list(binaries)
    while waiting:
        for name in needed_by(waiting.pop()):
            if name not in found and (prefix / "lib" / name).exists():
                found[name] = (prefix / "lib" / name).resolve()
                waiting.append(found[name])
    return found


def symbols_of(binaries: Iterable[Path]) -> list[tuple[str, str]]:
    """Each dynamic symbol as "name@version", with nm's letter for its kind."""
    nm = (binutil("nm"), "--dynamic", "--portability")
    rows = (run(*nm, binary).splitlines() for binary in binaries)
    return [(row.split()[0], row.split()[1]) for listing in rows for row in listing]


def private_symbols(symbols: list[tuple[str, str]]) -> list[str]:
    undefined_or_version = {"U", "w", "v", "A"}
    defined = {name.partition("@")[0] for name, kind in symbols if kind not in undefined_or_version}
    system = {name.partition("@")[0] for name, _ in symbols if "@GLIBC_" in name}
    return sorted(name for name in defined - system if not name.startswith(ENTRY_POINTS))


def platform_tag(symbols: list[tuple[str, str]]) -> str:
    versions = (re.search(r"@GLIBC_2\.(\d+)", name) for name, _ in symbols)
    newest = max(int(version[1]) for version in versions if version)
    return f"manylinux_2_{newest}_{platform.machine()}"


def private_name(library: str) -> str:
    return library.replace(".so", "-dagcut.so", 1)


def copy_licences(prefix: Path, libraries: Iterable[Path], folder: Path) -> None:
    files = {str(library.relative_to(prefix)) for library in libraries}
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text(encoding="utf-8"))
        if files.isdisjoint(package["files"]):
            continue
        own = folder / f"{package['name']}-{package['version']}"
        own.mkdir(parents=True)
        (own / "SPDX").write_text(package["license"] + "\n", encoding="utf-8")
        for name in package["files"]:
            if name.startswith("share/licenses/"):
                shutil.copy(prefix / name, own)
        texts = Path(package["extracted_package_dir"], "info/licenses")
        if texts.is_dir():
            shutil.copytree(texts, own, dirs_exist_ok=True)


def bundle(root: Path, prefix: Path, scratch: Path) -> str:
    """Completes the unpacked wheel in `root`, and returns its platform tag."""
    own = sorted(filter(is_binary, root.rglob("*")))
    libraries = libraries_under(prefix, own)
    (root / LIBRARIES).mkdir()
    copies = [
        shutil.copyfile(path, root / LIBRARIES / private_name(name))
        for name, path in libraries.items()
    ]
    copy_licences(prefix, libraries.values(), next(root.glob("*.dist-info")) / "licenses")

    symbols = symbols_of(own + copies)
    renames = scratch / "renames"
    renames.write_text("".join(f"{name} dagcut.{name}\n" for name in private_symbols(symbols)))
    for binary in own + copies:
        run(binutil("strip"), "--strip-unneeded", binary)
        run("patchelf", "--rename-dynamic-symbols", renames, binary)
        way_up = "../" * (len(binary.relative_to(root).parts) - 1)
        edits = ["--set-rpath", f"$ORIGIN/{way_up}{LIBRARIES}:$ORIGIN"]
        for name in sorted(libraries.keys() & needed_by(binary)):
            edits += ["--replace-needed", name, private_name(name)]
        if binary in copies:
            edits += ["--set-soname", binary.name]
        run("patchelf", *edits, binary)
    return platform_tag(symbols)


def make_self_contained(wheel: Path, prefix: Path, destination: Path) -> Path:
    """Writes a copy of `wheel` into the folder `destination`, and returns its path."""
    tool = (sys.executable, "-m", "wheel")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        run(*tool, "unpack", "--dest", scratch, wheel)
        (root,) = scratch.iterdir()
        tag = bundle(root, prefix, scratch)
        run(*tool, "pack", "--dest-dir", scratch, root)
        name = run(*tool, "tags", "--platform-tag", tag, scratch / wheel.name).strip()
        return Path(shutil.move(scratch / name, destination / name))
