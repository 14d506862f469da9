"""A gate that may be at fault, and its lines in the message of a check."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

MAX_SHOWN = 3
_LINES_NOT_RECORDED = "For their lines of source, run pytest with --qomino-locate."
_LINES_LOST = (
    "These gates have no lines of source: transpile(), decompose() and files lose them. Check the circuit"
    " as your code built it."
)


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """An instruction that may be why a check failed.

    Attributes:
        path: Its index in `circuit.data`, then in each definition or block. For a missing gate, that of its
            neighbour. Within a controlled or annotated operation, the indices are those of its base.
            It is empty for a line of a transpiler pass that left no instruction, such as a removal.
        gate: Where and what it is, as in "in iqft, instruction 4: cp(-π/2) on qubits 0, 2".
        change: What to change, as in "With the angle -π/4 the check passes."
        place: The "file:line" that added it, if that is known.
        is_repair: Whether the exact check was run with that change, and passed.
        needs_others: Whether that repair also asks for changes at other instructions, or lines.
        weight: How well it explains the failure, from 0 to 1. It is for ranking, and is no probability.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import check
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cz(0, 1)  # It should be cx.
        >>> suspect = check(bell, {"00": 0.707, "11": 0.707}).suspects[0]
        >>> suspect.path, suspect.is_repair
        ((1,), True)
    """

    path: tuple[int, ...]
    gate: str
    change: str
    place: str | None = None
    is_repair: bool = False
    needs_others: bool = False
    weight: float = 0.0

    def __str__(self) -> str:
        text = f"{self.gate}. {self.change}"
        return f"{self.place}: {text}" if self.place else text


class Blame(NamedTuple):
    """A lowered instruction's `path`, a sentence on what is wrong with it, and a `Suspect.weight`."""

    path: tuple[int, ...]
    words: str
    weight: float


def suspect_lines(suspects: Sequence[Suspect], records_lines: bool) -> Iterator[str]:
    """Yield the best suspects in words, and why none has a line of source."""
    for suspect in suspects[:MAX_SHOWN]:
        yield f"{'Repair' if suspect.is_repair else 'Suspect'}: {suspect}"
    if suspects and not any(suspect.place for suspect in suspects[:MAX_SHOWN]):
        yield _LINES_LOST if records_lines else _LINES_NOT_RECORDED


class LateSearch:
    """A search for suspects that runs once, when they are first asked for."""

    def __init__(self, find: Callable[[], tuple[Suspect, ...]]) -> None:
        self._find: Callable[[], tuple[Suspect, ...]] | None = find
        self._found: tuple[Suspect, ...] = ()

    def __call__(self) -> tuple[Suspect, ...]:
        if (find := self._find) is not None:
            self._found, self._find = find(), None
        return self._found

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self(),)


class SuspectsField:
    """A field of a dataclass that takes suspects or a `LateSearch`, and gives suspects."""

    def __get__(self, owner: object, kind: object = None) -> tuple[Suspect, ...]:
        value = () if owner is None else vars(owner).get("suspects", ())
        return value() if isinstance(value, LateSearch) else value

    def __set__(self, owner: object, value: tuple[Suspect, ...] | LateSearch) -> None:
        vars(owner)["suspects"] = value
