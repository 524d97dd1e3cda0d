"""Runs clang-format and clang-tidy on C and C++, ruff on Python, and mypy on Python source."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shlex import split


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, check=False, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def project_files() -> list[str]:
    listed = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard")
    return [name for name in listed.splitlines() if Path(name).exists()]


def write_tidy_database(folder: Path) -> None:
    """The build's commands, less GCC's precompiled headers, which clang cannot read."""
    entries = json.loads(Path("build/compile_commands.json").read_text(encoding="utf-8"))
    by_file = {}
    for entry in entries:
        words = [word for word in split(entry.pop("command")) if word != "ccache"]
        if "-fpch-preprocess" in words:
            start = words.index("-fpch-preprocess")
            del words[start : start + 3]
        by_file[entry["file"]] = entry | {"arguments": words}
    (folder / "compile_commands.json").write_text(json.dumps(list(by_file.values())), "utf-8")


def tidy_commands(sources: list[str], folder: Path) -> list[list[str]]:
    """Prepares `folder` with what clang-tidy needs, and returns a command for each source."""
    write_tidy_database(folder)
    # Without these two, clang silently reads the system compiler's headers.
    gcc = Path(output_of("g++", "-print-libgcc-file-name")).parent
    paths = [f"--gcc-install-dir={gcc}", f"-isystem{sys.prefix}/include"]
    # Parsing the standard headers once saves a third of the time. Targets differ in flags that
    # do not matter to a check, such as optimisation, so the header is not validated against them.
    header = str(folder / "standard.pch")
    precompile = ["clang++-22", "-std=c++23", "-fpch-instantiate-templates", "-xc++-header"]
    output_of(*precompile, *paths, "lib/support/pch/standard.hpp", "-o", header)
    precompiled = ["-include-pch", header, "-Xclang", "-fno-validate-pch"]

    def command(source: str) -> list[str]:
        extra = [*paths, "-Wno-error", *(precompiled if source.endswith(".cpp") else [])]
        return [
            "clang-tidy",
            "--quiet",
            f"-p={folder}",
            *(f"--extra-arg={e}" for e in extra),
            source,
        ]

    return [command(source) for source in sources]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="by default, all of the project's")
    parser.add_argument("--fix-format", action="store_true", help="reformat, and check nothing")
    args = parser.parse_args()
    files = args.files or project_files()
    native = [name for name in files if name.endswith((".cpp", ".hpp", ".c", ".h"))]
    if args.fix_format:
        fixes = [
            ["clang-format", "-i", *native],
            ["ruff", "check", "--select=I", "--fix"],
            ["ruff", "format"],
        ]
        return 0 if all(map(passes, fixes)) else 1

    with tempfile.TemporaryDirectory() as database:
        commands = [["ruff", "check"], ["ruff", "format", "--diff"], ["mypy"]]
        if native:
            commands.append(["clang-format", "--dry-run", "--Werror", *native])
        commands += tidy_commands([n for n in native if n.endswith((".cpp", ".c"))], Path(database))
        with ThreadPoolExecutor(int(os.environ.get("DAGCUT_JOBS", os.cpu_count() or 1))) as pool:
            failed = list(pool.map(passes, commands)).count(False)
    print(f"lint: {failed} of {len(commands)} checks failed" if failed else "lint: clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
