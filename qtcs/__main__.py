"""The `qtcs` command."""

import sys
from collections.abc import Sequence

from isingcore.internal.command import exit_code_of
from qtcs._command.arguments import build_parser
from qtcs._command.run import run


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0, or a code of `exit_code_of`."""
    arguments = build_parser().parse_args(argv)
    return exit_code_of("qtcs", lambda: run(arguments))


if __name__ == "__main__":
    sys.exit(main())
