"""The command line. A command's file imports only what its help needs, and the rest when it runs."""

import sys
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    """Run ``sidemetric`` and return its exit code."""
    try:
        from sidemetric._cli.app import app_for

        app_for(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="sidemetric")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except KeyboardInterrupt:
        return 130
    return 0
