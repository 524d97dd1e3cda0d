"""Fuzzes dagcut's readers, one after another. See docs/testing.md."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import BUILD, memory_folder
from seeds import make_seeds

FUZZER = Path(os.environ.get("DAGCUT_FUZZER", BUILD / "address/tests/fuzz/fuzz"))
RESULTS = BUILD / "fuzz"
OPTIONS = [
    "-max_len=32768",
    "-timeout=60",
    "-malloc_limit_mb=1024",
    "-rss_limit_mb=4096",
    "-print_funcs=0",
]


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def libfuzzer(target, folder, *arguments, **options):
    environment = os.environ | {"DAGCUT_FUZZ_TARGET": target}
    command = [FUZZER, *OPTIONS, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, check=False, **options)


def fuzz(target, seeds, folder, seconds):
    """libFuzzer stops at a finding, so it is started again until the time is up."""
    corpus, findings = RESULTS / target / "corpus", RESULTS / target / "findings"
    corpus.mkdir(parents=True, exist_ok=True)
    findings.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)

    found, runs, edges = [], 0, 0
    cpu_before, end = cpu_seconds(), time.monotonic() + seconds
    while (left := round(end - time.monotonic())) > 0:
        flags = [f"-max_total_time={left}", f"-artifact_prefix={findings}/", "-print_final_stats=1"]
        result = libfuzzer(target, folder, *flags, corpus, capture_output=True)
        log = result.stderr.decode(errors="replace")
        runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", log)))
        edges = max([edges, *map(int, re.findall(r" cov: (\d+)", log))])
        if result.returncode == 0:
            break
        written = re.findall(r"Test unit written to (.*)", log)
        if not written:
            sys.exit(log)
        found.append(Path(written[-1]))
        found[-1].with_suffix(".log").write_text(re.sub(r"(?m)^#\d+\t.*\n", "", log))
        print(f"{target}: see {found[-1]}.log", flush=True)
        for path in corpus.iterdir():  # Or else each start would end at once.
            if path.read_bytes() == found[-1].read_bytes():
                path.unlink()
    cpu = cpu_seconds() - cpu_before
    print(f"{target}: {runs:,} runs in {cpu:.0f} s of CPU, {edges:,} edges, {len(found)} findings")
    return not found


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="by default, all")
    parser.add_argument("--seconds", type=int, default=600, metavar="N", help="for each target")
    parser.add_argument("--replay", nargs="+", type=Path, metavar="FILE", help="run only these")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=memory_folder()) as folder:
        seeds = make_seeds(Path(folder))
        if unknown := set(args.targets) - set(seeds):
            parser.error(f"there is no target {min(unknown)}; there are: {', '.join(seeds)}")
        if args.replay:
            if len(args.targets) != 1:
                parser.error("--replay needs one target")
            return libfuzzer(*args.targets, folder, *map(Path.resolve, args.replay)).returncode
        clean = [fuzz(name, seeds[name], folder, args.seconds) for name in args.targets or seeds]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
