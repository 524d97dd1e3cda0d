"""Runs the benchmarks named on the command line, or all: NAME is bench_NAME.py."""

import argparse
import importlib
import time
from pathlib import Path


def main() -> None:
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names
    if unknown := set(names) - set(known):
        parser.error(f"there is no benchmark {min(unknown)}; the known ones are {', '.join(known)}")
    for name in names or known:
        start = time.perf_counter()
        importlib.import_module(f"bench_{name}").main()
        print(f"\n`{name}` took {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
