"""Runs the dagcut command, which the package carries as a native program.

This lies outside the package because importing that would take longer than most commands do.
"""

import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = __file__.removesuffix("_dagcut_command.py") + "dagcut/dagcut"
    os.execv(program, ["dagcut", *sys.argv[1:]])
