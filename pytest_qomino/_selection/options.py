"""What the flags and ini keys of test selection ask for."""

import re
from dataclasses import dataclass
from pathlib import Path

from pytest_qomino._core.errors import UsageError

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "min": 60, "h": 3600}
_KINDS = {
    "qomino_ignore": ("file", "env", "process", "network", "option", "ini", "package"),
    "qomino_watch": ("file", "env"),
}


@dataclass(frozen=True, kw_only=True)
class Budget:
    """A cap on the recorded duration of the selected tests."""

    amount: float
    is_share: bool

    @classmethod
    def parse(cls, text: str) -> "Budget":
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(%|s|min|m|h)", text.strip().lower())
        if match is None:
            raise UsageError(
                f"--qomino-budget={text!r} is not a number with a unit. Give a share of the suite's "
                "recorded duration, such as 25%, or a time, such as 90s, 5m or 1h."
            )
        number, unit = float(match[1]), match[2]
        if number == 0 or (unit == "%" and number > 100):
            raise UsageError(f"--qomino-budget={text!r} is out of range. Give more than 0, and at most 100%.")
        return cls(amount=number * _SECONDS_PER_UNIT.get(unit, 0.01), is_share=unit == "%")

    def seconds(self, total_seconds: float) -> float:
        return self.amount * total_seconds if self.is_share else self.amount


@dataclass(frozen=True)
class Options:
    """`method` is None in a run that only records."""

    root: Path
    history: Path
    method: str | None
    budget: Budget | None
    explain: bool
    ignore: tuple[str, ...]
    watch: tuple[str, ...]


def parse_patterns(key: str, lines: list[str]) -> tuple[str, ...]:
    patterns = []
    for line in lines:
        kind, _, name = (word.strip() for word in line.partition(":"))
        if kind not in _KINDS[key] or not name:
            raise UsageError(
                f"{key} holds {line!r}, which is not KIND:PATTERN. Write one a line, such as env:BUILD_* or "
                f"file:data/*.csv. The kinds are {', '.join(_KINDS[key])}."
            )
        patterns.append(f"{kind}:{name.removeprefix('./')}")
    return tuple(patterns)
