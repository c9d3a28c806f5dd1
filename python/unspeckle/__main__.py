"""The `unspeckle` command. It is the native program, which the package carries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from unspeckle import _native


def main() -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.execv(Path(_native.__file__).parent / "bin/unspeckle", ["unspeckle", *sys.argv[1:]])


if __name__ == "__main__":
    main()
