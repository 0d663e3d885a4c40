"""The command line."""

import gc
import sys

from mdpdsl.cli.status import INTERRUPTED
lazy from mdpdsl.cli.app import run


def main() -> None:
    """The `mdpdsl` command."""
    # Imports and large results make many objects and few cycles: looking for those is wasted time.
    gc.set_threshold(200_000)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = INTERRUPTED
    gc.freeze()  # nor need the interpreter look once more as it shuts down
    sys.exit(status)
