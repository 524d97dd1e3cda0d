"""Long work shows a line on a terminal, which is gone when anything else is printed."""

import contextlib
import os
import re
import subprocess
import termios

from harness import EXECUTABLE
from onnx.parser import parse_model


def on_terminal(*arguments, columns=80):
    """All that the command sends to a terminal that is its standard output and error."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    sent = b""
    with subprocess.Popen([EXECUTABLE, *map(str, arguments)], stdout=theirs, stderr=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error.
            while piece := os.read(ours, 4096):
                sent += piece
    os.close(ours)
    return sent.decode().replace("\r\n", "\n")


def left_on_screen(sent):
    lines = []
    for line in sent.split("\n"):
        shown = ""
        for text in line.split("\r"):
            shown = text + shown[len(text) :]
        lines.append(shown.rstrip())
    return "\n".join(lines)


def long_enough(runs, line, **terminal):
    """The first of ever longer runs that shows `line`, however quick the machine is."""
    for arguments in runs:
        if re.search(line, sent := on_terminal(*arguments, **terminal)):
            return arguments, sent
    raise AssertionError(f"no run showed {line}")


def doubling_model(levels):
    """A small file that expands to 2**levels nodes."""
    header = '<domain: "f", opset_import: ["": 18, "f": 1]>'
    return "\n".join(
        [
            '<ir_version: 8, opset_import: ["": 18, "f": 1]>',
            f"g (float[2] x) => (float[2] y) {{ y = f.F{levels}(x) }}",
            f"{header} F0 (x) => (y) {{ y = Relu(x) }}",
            *(
                f"{header} F{i + 1} (x) => (y) {{ h = f.F{i}(x) y = f.F{i}(h) }}"
                for i in range(levels)
            ),
        ]
    )


def test_progress_gives_way_to_warnings_and_results(save):
    models = (save(parse_model(doubling_model(levels))) for levels in range(17, 21))
    runs = (("partition", model, "--ops", "Relu,Rleu") for model in models)

    arguments, sent = long_enough(runs, r"\rReading the model \(\d+ s\)")

    piped = subprocess.run([EXECUTABLE, *arguments], capture_output=True, check=True)
    assert b"warning: " in piped.stderr
    assert b"\r" not in piped.stderr + piped.stdout
    assert left_on_screen(sent) == (piped.stderr + piped.stdout).decode()


def test_progress_counts_steps_and_fits_a_narrow_terminal():
    runs = (("check-backend", "fusion", "--graphs", 500 * 2**i) for i in range(10))

    _, sent = long_enough(runs, r"\rChecking graphs: [\d,]+ of \d", columns=30)

    assert max(map(len, sent.split("\r")[:-1])) == 29
    assert left_on_screen(sent).startswith("backend 'fusion': ")


def test_short_work_shows_no_progress(dagcut):
    # On a busy machine one run may be slow.
    assert dagcut("backends").stdout in (on_terminal("backends") for _ in range(10))
