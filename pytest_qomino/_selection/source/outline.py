"""A Python file as selection sees it: its functions, and the rest, which runs on import."""

from dataclasses import dataclass, field
from typing import Any

COMPUTED_ATTRIBUTE = "<attribute>"
COMPUTED_IMPORT = "<import>"
"""These stand among a block's names for an attribute or a module whose name is known only when it runs."""


@dataclass(eq=False, slots=True)
class Block:
    """The body of one function, without the functions nested in it; or the top level of a file.

    Attributes:
        owner: The name of its class, if it is a method.
        enclosing: The name of the function around it, if there is one.
        names: The global names, attributes and name-like strings that it mentions.
        called: The names that it may call.
        imports: The modules that it may import, with leading dots if relative.
        dotted: Its strings that may name a module or something in one.
        shares_line: Whether it begins on the line of its ``def``, which also runs on import.
        wrappers: Its decorators that may answer calls in its place, as a cache or a compiler does.
        store_mask: The bits of its statements that store something that may outlive a test.
        stores: The global names and class attributes in which they do so.
        lazy_mask: The bits of its statements that fill an attribute of ``self`` on first use.
        has_arguments: Whether it takes any besides ``self`` or ``cls``.
        calls_argument: Whether it calls something that was passed to it.
    """

    path: str
    key: str
    name: str
    owner: str = ""
    enclosing: str = ""
    digest: str = ""
    num_statements: int = 0
    names: set[str] = field(default_factory=set)
    called: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    dotted: set[str] = field(default_factory=set)
    shares_line: bool = False
    wrappers: frozenset[str] = frozenset()
    store_mask: int = 0
    stores: frozenset[str] = frozenset()
    lazy_mask: int = 0
    has_arguments: bool = False
    calls_argument: bool = False

    @property
    def reaches_modules(self) -> bool:
        names = self.names
        return bool(
            self.imports or self.dotted or not self.key or COMPUTED_IMPORT in names or "modules" in names
        )


@dataclass(slots=True)
class Outline:
    """One version of a file.

    Attributes:
        skeleton: The digest of all that runs on import, except the definitions of plain functions.
        headers: For each plain function, the digest of its signature and place. A plain function is a test,
            or an undecorated function at the top level: defining one binds a name and does nothing else.
        header_names: The names that each such signature looks up.
        docs: The digest of the plain functions' names and docstrings, and of the tests' decorators.
        lines: For each line in a function, its block and the bit of its statement.
        aliases: For each name bound at the top level or in a class, the names that its definition mentions.
        called: The names that the top level calls.
        wrapped: The names that the file passes to something that may answer calls in their place.
    """

    top: Block
    skeleton: str = ""
    docs: str = ""
    blocks: dict[str, Block] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    header_names: dict[str, set[str]] = field(default_factory=dict)
    lines: dict[int, tuple[Block, int]] = field(default_factory=dict)
    aliases: dict[str, set[str]] = field(default_factory=dict)
    called: set[str] = field(default_factory=set)
    wrapped: set[str] = field(default_factory=set)

    def summary(self) -> dict[str, Any]:
        """Return what must be stored to tell later whether importing the file does the same."""
        names = self.top.names.union(self.aliases, *(block.names for block in self.blocks.values()))
        return {"skeleton": self.skeleton, "headers": self.headers, "docs": self.docs, "names": sorted(names)}
