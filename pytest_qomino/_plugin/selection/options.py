"""Read the flags and ini keys of test selection."""

from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._core.errors import UsageError
from pytest_qomino._plugin.options import read_ini
from pytest_qomino._selection.options import Budget, Options, parse_patterns

_DEFAULT_HISTORY = ".qomino/history.sqlite"


def read_options(config: pytest.Config, flags: Any) -> Options:
    """`flags` holds those that are known so far."""
    folder = config.invocation_params.dir if flags.qomino_history else config.rootpath
    name = flags.qomino_history or read_ini(config, "qomino_history") or _DEFAULT_HISTORY
    if (history := folder / Path(name).expanduser()).is_dir():
        raise pytest.UsageError(
            f"The history {history} is a folder. Name a file, such as {history / 'history.sqlite'}."
        )
    try:
        budget = None if flags.qomino_budget is None else Budget.parse(flags.qomino_budget)
        ignore, watch = (parse_patterns(k, read_ini(config, k)) for k in ("qomino_ignore", "qomino_watch"))
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    method = flags.qomino_select or ("qaoa" if budget else "affected" if flags.qomino_explain else None)
    return Options(config.rootpath, history, method, budget, flags.qomino_explain, ignore, watch)
