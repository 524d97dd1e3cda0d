"""Runs clang-format and clang-tidy on C and C++, ruff on Python, and mypy on Python source."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import tidy
from findings import findings_of

# mypy checks these against the environment that has PyTorch. pyproject.toml leaves them out.
NEEDING_TORCH = ("python/dagcut/torch/", "tests/bench/torch_")


def passes(check: Callable[[], str]) -> bool:
    findings = check()
    print(findings, end="", flush=True)
    return not findings


def project_files() -> list[str]:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.check_output(listing, text=True).splitlines()
    return [name for name in listed if Path(name).exists()]


def mypy_with_torch() -> list[str]:
    files = [n for n in project_files() if n.startswith(NEEDING_TORCH) and n.endswith(".py")]
    python = os.environ["DAGCUT_TORCH_PYTHON"]
    return ["mypy", f"--python-executable={python}", "--cache-dir=.mypy_cache/torch", *files]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="by default, all of the project's")
    parser.add_argument("--fix-format", action="store_true", help="reformat, and check nothing")
    args = parser.parse_args()
    native = [n for n in args.files or project_files() if n.endswith((".cpp", ".hpp", ".c", ".h"))]
    if args.fix_format:
        fixes = [
            ["clang-format", "-i", *native],
            ["ruff", "check", "--select=I", "--fix"],
            ["ruff", "format"],
        ]
        return 0 if all(passes(partial(findings_of, *fix)) for fix in fixes) else 1

    commands = [mypy_with_torch(), ["mypy"], ["ruff", "check"], ["ruff", "format", "--diff"]]
    if native:
        commands.append(["clang-format", "--dry-run", "--Werror", *native])
    checks: list[Callable[[], str]] = [partial(findings_of, *command) for command in commands]
    sources = [name for name in native if name.endswith((".cpp", ".c"))]
    checks += [batch.findings for batch in tidy.batches(sources)]
    with ThreadPoolExecutor(int(os.environ.get("DAGCUT_JOBS", os.cpu_count() or 1))) as pool:
        failed = list(pool.map(passes, checks)).count(False)
    print(f"lint: {failed} of {len(checks)} checks failed" if failed else "lint: clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
