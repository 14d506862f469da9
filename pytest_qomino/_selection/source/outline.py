"""A Python file as selection sees it: its functions, and the rest, which runs on import."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pytest_qomino._selection.unmocked import fnmatch


@dataclass(eq=False, slots=True)
class CodeBlock:
    """The body of one function, without the functions nested in it; or the top level of a file.

    Attributes:
        owner: The name of its class, if it is a method.
        names: The global names, attributes and name-like strings and names of files that it mentions.
        patterns: Shell patterns for the names that it computes, as in ``getattr(rules, f"rule_{name}")``.
        configures: For each package whose settings it may change, the mask of the statements that do so.
        computes_setting: Whether any of those statements needs more than literals.
        hands_on: For each name that it gives to a call, also in a lambda, the mask of those statements.
        overwrites: The attributes that it assigns and never reads.
        overwrites_first: Those that it assigns before it does anything else.
        only_sets: The global names that it uses only to assign their attributes.
        shares_line: Whether it begins on the line of its ``def``, which also runs on import.
        is_decorated: Whether it has a decorator that may call it.
        calls_argument: Whether it calls something that was passed to it.
    """

    path: str
    key: str
    name: str
    owner: str = ""
    digest: str = ""
    num_statements: int = 0
    names: set[str] = field(default_factory=set)
    patterns: set[str] = field(default_factory=set)
    configures: dict[str, int] = field(default_factory=dict)
    computes_setting: bool = False
    hands_on: dict[str, int] = field(default_factory=dict)
    overwrites: set[str] = field(default_factory=set)
    overwrites_first: set[str] = field(default_factory=set)
    only_sets: set[str] = field(default_factory=set)
    shares_line: bool = False
    is_decorated: bool = False
    calls_argument: bool = False

    def mentions(self, name: str) -> bool:
        return name in self.names or matches(name, self.patterns)


@dataclass
class Outline:
    """One version of a file.

    Attributes:
        skeleton: The digest of all that runs on import, except docstrings and the plain functions.
        headers: For each plain function, the digest of its signature and place. A plain function is a test,
            or a function or method whose definition binds a name and does nothing else.
        header_names: The names that each such signature looks up.
        docs: The digest of the plain functions' signatures, of docstrings, and of the tests' decorators.
        lines: For each line in a function, its block and the bit of its statement.
        aliases: For each name bound at the top level or in a class, the names that its definition mentions.
        used: The names whose values the top level uses, other than to import, annotate or inherit.
        lazy_imports: The modules that it may import only once their names are used, with dots if relative.
        version_lines: The lines that only give ``__version__`` its value.
        num_warnings: How many Python's parser gave.
    """

    top: CodeBlock
    skeleton: str = ""
    docs: str = ""
    blocks: dict[str, CodeBlock] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    header_names: dict[str, set[str]] = field(default_factory=dict)
    lines: dict[int, tuple[CodeBlock, int]] = field(default_factory=dict)
    aliases: dict[str, set[str]] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    lazy_imports: set[str] = field(default_factory=set)
    version_lines: set[int] = field(default_factory=set)
    num_warnings: int = 0

    @functools.cached_property
    def names(self) -> set[str]:
        """All that the file mentions."""
        return self.top.names.union(self.aliases, *(block.names for block in self.blocks.values()))

    def summary(self) -> dict[str, Any]:
        """Return what must be stored to tell later whether importing the file does the same."""
        digests = {"skeleton": self.skeleton, "headers": self.headers, "docs": self.docs}
        return digests | {"names": sorted(self.names), "warnings": self.num_warnings}


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
