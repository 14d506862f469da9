"""Of the functions that ran, find those that some of them may have called.

A tracer tells which functions ran, but not which called which. So this follows their names.
"""

from collections.abc import Callable, Iterable

from pytest_qomino._selection.recording.usage import Usage
from pytest_qomino._selection.source.outline import CodeBlock, matches

_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})


def with_callees(
    start: Iterable[CodeBlock],
    usage: Usage,
    aliases: dict[str, set[str]],
    is_test_code: Callable[[str], bool],
) -> Usage:
    """Return the part of `usage` that belongs to these functions, and to all that they may have called."""
    found = set(start)
    named = with_aliases(usage.mentions(), aliases)
    # Operators and callbacks run though nothing names them, so anything may have called them.
    unnamed = {
        block for block in usage.blocks if _called_as(block) not in named and not is_test_code(block.path)
    }
    new = found | unnamed
    while new:
        found |= new
        if any(block.calls_argument for block in new - unnamed):
            return usage
        names = with_aliases(set().union(*(block.names for block in new)), aliases)
        patterns = set().union(*(block.patterns for block in new))
        rest = usage.blocks.keys() - found
        new = {block for block in rest if _called_as(block) in names or matches(block.name, patterns)}
    inputs = {key: read for key, read in usage.inputs.items() if not read.readers or read.readers & found}
    return Usage(dict.fromkeys(found, 0), inputs, {*usage.modules}, {*usage.listed}, {*usage.names})


def with_aliases(names: set[str], aliases: dict[str, set[str]]) -> set[str]:
    """Return `names` and those that their definitions mention, as a table mentions its functions."""
    found, pending = set(names), aliases.keys() & names
    while pending:
        new = set().union(*(aliases[name] for name in pending)) - found
        found |= new
        pending = aliases.keys() & new
    return found


def _called_as(block: CodeBlock) -> str:
    return block.owner if block.name in _CONSTRUCTORS else block.name
