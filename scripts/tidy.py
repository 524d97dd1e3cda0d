"""clang-tidy over many sources, several times faster than one at a time.

Nearly all of its time goes on headers and on instantiating their templates. So the sources of one
folder and target are checked as one translation unit. If that fails, for a finding or because two
private names clash, each half is checked in turn, down to single files, whose verdict stands.
"""

import json
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from findings import findings_of

BUILD = Path("build").resolve()


@dataclass(frozen=True)
class Batch:
    sources: list[Path]
    flags: tuple[str, ...]

    def findings(self) -> str:
        """Empty if the sources are clean."""
        if len(self.sources) == 1:
            return self._check(self.sources[0])
        with tempfile.NamedTemporaryFile("w", suffix=self.sources[0].suffix) as unit:
            unit.writelines(f'#include "{source}"  // NOLINT\n' for source in self.sources)
            unit.flush()
            if not self._check(Path(unit.name)):
                return ""
        middle = len(self.sources) // 2
        halves = self.sources[:middle], self.sources[middle:]
        return "".join(Batch(half, self.flags).findings() for half in halves)

    def _check(self, source: Path) -> str:
        settings = f"--config-file={Path('.clang-tidy').resolve()}"
        command = ["clang-tidy", "--quiet", settings, str(source), "--", *self.flags]
        return findings_of(*command, cwd=BUILD)


def flags_of(command: str) -> list[str]:
    """The flags that decide what a source means. GCC's precompiled header is not among them."""
    return [
        word for word in shlex.split(command) if word.startswith(("-I", "-isystem", "-D", "-std"))
    ]


def batches(sources: list[str]) -> list[Batch]:
    """Largest first. A source that the build does not compile gets the public headers alone."""
    # Without the first two, clang silently reads the system compiler's headers. The last has omp.h.
    libgcc = subprocess.check_output(["g++", "-print-libgcc-file-name"], text=True)
    gcc = Path(libgcc).parent
    paths = (
        f"--gcc-install-dir={gcc}",
        f"-isystem{sys.prefix}/include",
        f"-idirafter{gcc}/include",
    )
    entries = json.loads((BUILD / "compile_commands.json").read_text(encoding="utf-8"))
    flags = {(BUILD / entry["file"]).resolve(): flags_of(entry["command"]) for entry in entries}

    groups: defaultdict[tuple[Path, tuple[str, ...]], list[Path]] = defaultdict(list)
    for source in (Path(name).resolve() for name in sources):
        standard = "-std=c23" if source.suffix == ".c" else "-std=c++23"
        # Each target has an include folder of its own, so equal flags mean one target.
        groups[source.parent, (*flags.get(source, ["-I../include", standard]), *paths)].append(
            source
        )
    return sorted(
        (Batch(files, own) for (_, own), files in groups.items()), key=lambda b: -len(b.sources)
    )
