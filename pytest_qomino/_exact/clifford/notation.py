"""Pauli strings and flows, and their text in Stim's sparse notation.

As an integer, a string has two bits for each place: X is 1, Z is 2 and Y is 3. So XOR multiplies.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

LETTERS = "IXZY"
_FACTOR = re.compile(r"([IXYZ])([0-9]{1,9})")
_RECORD = re.compile(r"([+-]?)rec\[(-?[0-9]{1,9})\]")


class SignedPauli(NamedTuple):
    """Letters by qubit. `width` is that of a dense label, and None for a sparse one."""

    letters: Mapping[int, str]
    is_negative: bool = False
    width: int | None = None

    def __str__(self) -> str:
        text = "*".join(f"{letter}{qubit}" for qubit, letter in sorted(self.letters.items())) or "1"
        return f"-{text}" if self.is_negative else text


class Flow(NamedTuple):
    """The value of `before` at the start is that of `after` at the end, times -1 for each clbit that is 1.

    With `is_negative` it is the opposite.
    """

    before: Mapping[int, str]
    after: Mapping[int, str]
    clbits: Sequence[int] = ()
    is_negative: bool = False

    def __str__(self) -> str:
        terms = [f"rec[{clbit}]" for clbit in self.clbits]
        if self.after or self.is_negative or not terms:
            terms.insert(0, str(SignedPauli(self.after, self.is_negative)))
        return f"{SignedPauli(self.before)} -> {' xor '.join(terms)}"

    def moved(self, starts: Sequence[int], ends: Sequence[int], clbits: Sequence[int]) -> "Flow":
        """Return the flow with each number replaced by the item at that index."""
        return Flow(
            {starts[qubit]: letter for qubit, letter in self.before.items()},
            {ends[qubit]: letter for qubit, letter in self.after.items()},
            [clbits[clbit] for clbit in self.clbits],
            self.is_negative,
        )


def letters_of(pauli: int) -> dict[int, str]:
    """Return the letter at each place that has one, in rising order."""
    letters = {}
    while pauli:
        place = ((pauli & -pauli).bit_length() - 1) // 2
        letters[place] = LETTERS[pauli >> 2 * place & 3]
        pauli &= ~(3 << 2 * place)
    return letters


def letters_on(pauli: int, wires: Sequence[int]) -> dict[int, str]:
    """Return the letters by wire, with place i on `wires[i]`."""
    return {wires[place]: letter for place, letter in letters_of(pauli).items()}


def by_axes(strings: Iterable[tuple[int, Mapping[int, str]]]) -> list[tuple[dict[int, str], list[int]]]:
    """Group numbered strings that agree on the letter of each wire. Return the letters and the numbers."""
    groups: list[tuple[dict[int, str], list[int]]] = []
    for number, string in strings:
        for axes, numbers in groups:
            if all(axes.get(wire, letter) == letter for wire, letter in string.items()):
                axes.update(string)
                numbers.append(number)
                break
        else:
            groups.append((dict(string), [number]))
    return groups


def parse_sparse(text: str) -> SignedPauli:
    """Read "-X0*Z5" or "1", or raise `ValueError` with the cause."""
    body = text.strip()
    is_negative = body.startswith("-")
    if body.startswith(("+", "-")):
        body = body[1:].strip()
    letters: dict[int, str] = {}
    for factor in body.split("*") if body != "1" else ():
        if (match := _FACTOR.fullmatch(factor.strip())) is None:
            raise ValueError(f"{factor.strip()[:40]!r} is no letter X, Y or Z with the number of a qubit")
        if int(match[2]) in letters:
            raise ValueError(f"it names qubit {int(match[2])} twice")
        letters[int(match[2])] = match[1]
    return SignedPauli({qubit: letter for qubit, letter in letters.items() if letter != "I"}, is_negative)


def parse_flow(text: str) -> Flow:
    """Read "X0 -> -X0*X1 xor rec[3]", or raise `ValueError` with the cause."""
    if text.count("->") != 1:
        raise ValueError("it needs one '->'")
    left, right = text.split("->")
    before, after = parse_sparse(left), SignedPauli({})
    is_negative, clbits = before.is_negative, []
    for place, term in enumerate(right.split("xor")):
        if record := _RECORD.fullmatch(term.strip()):
            is_negative ^= record[1] == "-"
            clbits.append(int(record[2]))
        elif place == 0:
            after = parse_sparse(term)
        else:
            raise ValueError(f"{term.strip()[:40]!r} is no rec[...] with the number of a clbit")
    return Flow(before.letters, after.letters, clbits, is_negative ^ after.is_negative)
