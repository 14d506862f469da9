"""The flags that a run was given, in the words in which they were typed."""

import argparse
from collections.abc import Sequence
from typing import Any, NamedTuple

import pytest

from pytest_qomino._plugin import pytest_internals


class TypedFlag(NamedTuple):
    """One use of a flag. `dest` is its attribute of ``config.option``."""

    group: str
    dest: str
    name: str
    values: tuple[str, ...]

    def words(self) -> list[str]:
        """Until a conftest file has added a flag, pytest takes a value after a space for a path."""
        if len(self.values) == 1 and self.name.startswith("--"):
            return [f"{self.name}={self.values[0]}"]
        return [self.name, *self.values]


def typed_flags(config: pytest.Config, words: Sequence[str]) -> list[TypedFlag]:
    """Return the flags among `words`. In ``config.option`` their types have converted the values."""
    found: list[TypedFlag] = []
    groups = {dest: group for group, _, dest, _ in pytest_internals.flags(config)}

    class Listen(argparse.Action):
        def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
            given = (values,) if isinstance(values, str) else tuple(values or ())
            found.append(TypedFlag(groups.get(self.dest, ""), self.dest, option_string, given))

    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, fromfile_prefix_chars="@")
    for action in pytest_internals.flag_actions(config):
        parser.add_argument(*action.option_strings, dest=action.dest, nargs=action.nargs, action=Listen)
    # A test may have changed the working folder, or removed a file of arguments.
    files = {word: config.invocation_params.dir / word[1:] for word in words if word.startswith("@")}
    parser.parse_known_args(
        [f"@{files[w]}" if w in files else w for w in words if w not in files or files[w].is_file()]
    )
    return found
