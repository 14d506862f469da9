"""What `Distribution` and `MostLikely` share: reading outcomes, and getting a circuit's own."""

import numbers
import re
import sys
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._circuits.clbits import read_clbits
from pytest_qomino._core.bits import gathered
from pytest_qomino._core.errors import UsageError, is_real, shown
from pytest_qomino._core.limits import NARROW_WIRES
from pytest_qomino._core.message import bitstring, plural
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Counts
from pytest_qomino._diagnosis.target_outputs import TargetOutputs, target_of_outcomes
from pytest_qomino._exact.chances import Chances, as_outcomes
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._oracles.outcome_rules import OutcomeRule
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.states import Probabilities

_BITS = re.compile("[01]*")


def read_outcomes(keys: Iterable[Any], role: str) -> tuple[list[int], int | None]:
    """Return outcomes as numbers, and their width if they were given as bitstrings."""
    keys = list(keys)
    width = None
    kinds: set[type] = set(map(type, keys))  # There may be a million keys, so all are tested at once.
    are_texts = all(issubclass(kind, str) for kind in kinds)
    are_integers = bool not in kinds and all(issubclass(kind, numbers.Integral) for kind in kinds)
    if are_integers and min(keys, default=0) >= 0:
        outcomes = list(map(int, keys))
    elif are_texts and all(key.startswith("0x") and not key[2:].strip("0123456789abcdef") for key in keys):
        outcomes = [int("0" + key[2:], 16) for key in keys]
    else:
        texts = [key.replace(" ", "").replace("_", "") for key in keys] if are_texts else [""]
        width = len(texts[0])
        if not width or set(map(len, texts)) != {width} or not _BITS.fullmatch("".join(texts)):
            raise UsageError(
                f"{role} names {shown(keys)}. Give bitstrings of one length, or else integers only."
            )
        outcomes = [int(text, 2) for text in texts]
    if not outcomes or len(set(outcomes)) < len(outcomes):
        raise UsageError(f"{role} names {shown(keys)}. Give at least one outcome, and each only once.")
    return outcomes, width


class OutcomeAssertion(Assertion):
    """About some outcomes of a circuit: its clbits if it measures, else its qubits."""

    can_be_selected = True

    @staticmethod
    @abstractmethod
    def outcomes(expected: Any) -> tuple[Any, int | None]:
        """Return a collection of the outcomes that `expected` names, and their width if they state one."""

    @staticmethod
    @abstractmethod
    def rule(named: Any, readout: Readout, settings: Settings) -> OutcomeRule:
        """Return the rule that judges counts."""

    def read(self, expected: Any) -> None:
        self._named, self._width = self.outcomes(expected)

    def place(self) -> None:
        named = self._named
        outcomes = named.outcomes if isinstance(named, Chances) else as_outcomes(named)
        ones = int(np.bitwise_or.reduce(outcomes))
        self._readout = self.case.described.outcome(self._width, ones)
        if ones >> self._readout.width:
            bits = plural(self._readout.width, "bit")
            raise UsageError(f"The outcome {outcomes.max()} does not fit the circuit's {bits}.")

    def target_outputs(self) -> TargetOutputs | None:
        named, readout = self._named, self._readout
        if readout.width > NARROW_WIRES:
            return None
        chances = named if isinstance(named, Mapping) else dict.fromkeys(named, 1 / len(named))
        return target_of_outcomes(self.case.input.as_vector(), readout.all_wires, chances)

    def noisy(self, runner: Runner) -> Result:
        case, readout = self.case, self._readout
        compiled = runner.compile(case.reading(readout, case.initial), is_along_z=True)
        return self.rule(self._named, readout, runner.settings).on_device(runner, compiled)

    @classmethod
    def on_counts(cls, expected: Any, counts: object, settings: Settings) -> Result:
        (counts, width), (named, stated) = read_counts(counts), cls.outcomes(expected)
        needed = max(1, *(outcome.bit_length() for outcome in (*counts, *named)))
        width = width or stated or needed
        if (stated or width) != width or needed > width:
            raise UsageError(
                f"The counts and the expected outcomes differ in width: {plural(width, 'bit')} against"
                f" {stated if stated not in (None, width) else needed}. Write both alike, or choose bits of"
                " the counts with clbits=[...]."
            )
        return cls.rule(named, Readout({}, dict(enumerate(range(width)))), settings).on_counts(counts)

    def _probabilities(self, named: Collection[int], smallest_rival: float | None = None) -> Probabilities:
        return Probabilities(self.case.run, self._readout, named, smallest_rival)


def read_counts(given: Any) -> tuple[Counts, int | None]:
    """Return counts by outcome, and their width if they state one."""
    if not isinstance(given, Mapping):
        if given.size != 1:
            raise UsageError(
                f"The BitArray has the shape {given.shape}, so it holds the shots of {given.size} sets of"
                " values. Check each in turn, as in bits[0]; or pool them on purpose with get_counts()."
            )
        given = given.get_counts()
    outcomes, width = read_outcomes(given, "The dict of counts")
    for key, count in given.items():
        if not is_real(count) or count < 0 or count != int(count):
            raise UsageError(
                f"The count of {key!r} is {shown(count)}. Give whole numbers of shots: shares do not say how "
                "much evidence there is."
            )
    counts = +Counter({outcome: int(count) for outcome, count in zip(outcomes, given.values(), strict=True)})
    if not counts:
        raise UsageError("The counts hold no shots. Give the counts of a run with at least one.")
    return counts, width


def marginal_counts(given: object, clbits: object) -> dict[str, int]:
    """Return the counts of the bits that the user named in `clbits=`."""
    counts, width = read_counts(given)
    # Integers do not show their leading zeros, so any clbit may be among those.
    chosen = read_clbits(clbits, range(width or sys.maxsize), None)
    marginal: Counter[str] = Counter()
    for outcome, count in counts.items():
        marginal[bitstring(gathered(outcome, chosen), len(chosen))] += count
    return dict(marginal)
