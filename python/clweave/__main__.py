"""`python -m clweave`: the command, for where it is not on PATH."""

import os
import signal
import sys

from ._command import executable

if __name__ == "__main__":
    # Python ignores these, and a recorded program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(executable(), ["clweave", *sys.argv[1:]])
