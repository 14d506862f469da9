"""What every reader returns."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(kw_only=True)
class Records:
    """One entry for each test. `costs` and `faults` are None where the file has none.

    Attributes:
        warnings: What had to be guessed or left out.
    """

    path: Path
    ids: Sequence[Hashable]
    covers: Sequence[Collection[Any]]
    costs: Sequence[float] | None = None
    faults: Sequence[Collection[Any]] | None = None
    warnings: list[str] = field(default_factory=list)


def own_fault(test: Hashable) -> str:
    """The name of a fault of which we know only that `test` exposed it."""
    return f"failure of {test}"


def some(names: Collection[Any], limit: int = 5) -> str:
    """List the first few of `names`."""
    shown = ", ".join(str(name) for name, _ in zip(names, range(limit), strict=False))
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"
