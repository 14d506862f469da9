"""The `isingcore` command."""

import io
import sys
from collections.abc import Sequence

from isingcore.internal.command import exit_code_of


def main(argv: Sequence[str] | None = None) -> int:
    """Return 0, or 1 if a solver's answer breaks the constraint, or a code of `exit_code_of`."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # An id that the terminal cannot show must not end the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    return exit_code_of("isingcore", lambda: _run(argv))


def _run(argv: Sequence[str] | None) -> int:
    # Imported here, where a missing package gets its advice.
    from isingcore._command.arguments import build_parser, config_from_arguments
    from isingcore._command.experiment import run_experiment
    from isingcore._command.plugins import load_plugin
    from isingcore._command.query import answer_query

    arguments = build_parser().parse_args(argv)
    for plugin in arguments.plugin:
        load_plugin(plugin)
    if arguments.command == "query":
        print(answer_query(arguments.target, arguments.name, arguments.library_path))
        return 0
    return 0 if run_experiment(config_from_arguments(arguments)) else 1


if __name__ == "__main__":
    sys.exit(main())
