"""`Stabilizers`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import stim
from qiskit.quantum_info import Pauli, PauliList

from pytest_qomino._assertions.parities import ParityAssertion
from pytest_qomino._codes.regions import Regions
from pytest_qomino._core.bits import ones_of
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._exact.clifford.notation import Flow, SignedPauli, by_axes, parse_sparse
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.several import LabelledResult, judge_trials
from pytest_qomino._questions.states import Means


class _PauliObject(Protocol):
    """A `Pauli` or a `PauliList` of Qiskit, or a `PauliString` of Stim. A user's mypy knows none of them."""

    def commutes(self, other: Any, /) -> object: ...


PauliLike: TypeAlias = str | _PauliObject

_LABEL = re.compile(r"([+-]?)([IXYZ]+)")
_MAX_LABEL_SHOWN = 20
_FORMS = 'Give labels such as "-ZIX", with qubit 0 rightmost, or sparse ones such as "-X0*Z2".'


@dataclass(frozen=True, init=False)
class Stabilizers:
    """Each of these signed Pauli strings has the value +1 in the circuit's final state.

    They need not fix the state, so they can say that it lies in a code.

    Attributes:
        paulis: Labels such as "-ZIX", with qubit 0 rightmost; sparse ones such as "-X0*Z2"; `Pauli`s; or
            Stim's `PauliString`s.

    Example:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import Stabilizers, check
        >>> encoder = QuantumCircuit(3)
        >>> _ = encoder.ry(0.4, 0), encoder.cx(0, [1, 2])
        >>> check(encoder, Stabilizers(["IZZ", "Z1*Z2"])).outcome
        'pass'
    """

    paulis: tuple[PauliLike, ...]

    def __init__(self, paulis: PauliLike | Iterable[PauliLike]) -> None:
        if isinstance(paulis, (str, Pauli, stim.PauliString)):
            paulis = [paulis]
        if not isinstance(paulis, (Iterable, PauliList)):
            raise UsageError(f"Stabilizers got {shown(paulis)}, which is no list of Pauli strings. {_FORMS}")
        object.__setattr__(self, "paulis", tuple(paulis))  # type: ignore[arg-type]
        _read_all(self.paulis)


class StabilizersAssertion(ParityAssertion, kind=Stabilizers):
    can_be_selected = True
    plural_noun = "stabilizers"

    def read(self, expected: Stabilizers) -> None:
        self._paulis = _read_all(expected.paulis)

    def place(self) -> None:
        super().place()
        labels = [pauli for pauli in self._paulis if pauli.width is not None]
        numbers = [qubit for pauli in self._paulis if pauli.width is None for qubit in pauli.letters]
        described, of_labels, of_numbers = self.case.described, [], []
        if labels:
            width = labels[0].width or 0
            of_labels = described.observed_wires(width, lambda wires: [_flow(one, wires) for one in labels])
        if numbers:
            qubits = described.numbered_qubits(numbers, "A stabilizer")
            of_numbers = [self.case.program.outputs[qubit] for qubit in qubits]
        self.flows = [_flow(one, of_numbers if one.width is None else of_labels) for one in self._paulis]
        self._refuse_anticommuting()

    def name(self, index: int) -> str:
        return f"the stabilizer {_text(self._paulis[index])}"

    def question(self) -> Means:
        return Means(self.case.run, [flow.after for flow in self.flows])

    def worded(self, means: list[float]) -> Result:
        values = [-mean if flow.is_negative else mean for flow, mean in zip(self.flows, means, strict=True)]
        broken = self.broken([(1 - value) / 2 for value in values])
        if not broken:
            return Result("pass", f"the state has {plural(len(values), 'stabilizer')} with the value +1.")
        value = round(values[broken[0]], 9) + 0.0
        found = {-1.0: "has the value -1", 0.0: "is random"}.get(value, f"has the mean {value:.9g}, not +1")
        return self.failure(broken, found)

    def noisy(self, runner: Runner) -> Result:
        groups = [indices for _, indices in by_axes(enumerate(flow.after for flow in self.flows))]

        def trial(index: int, num_circuits: int) -> LabelledResult:
            result = self.on_device(runner, groups[index], self.case.initial, num_circuits)
            return LabelledResult(f"of {plural(len(groups[index]), 'stabilizer')} measured together", result)

        return judge_trials(runner, len(groups), trial, "measurement setting")

    def _refuse_anticommuting(self) -> None:
        regions = Regions(self.flows)
        for index, flow in enumerate(self.flows):
            if flipped := regions.flipped_by(flow.after.items()):
                other = next(ones_of(flipped))
                raise UsageError(
                    f"Stabilizers names {_text(self._paulis[index])} and {_text(self._paulis[other])}, which"
                    " anticommute, so no state has both. Check their letters: qubit 0 is the rightmost."
                )


def _flow(pauli: SignedPauli, wires: Sequence[int]) -> Flow:
    after = {wires[qubit]: letter for qubit, letter in pauli.letters.items()}
    return Flow({}, after, is_negative=pauli.is_negative)


def _text(pauli: SignedPauli) -> str:
    if pauli.width is None or pauli.width > _MAX_LABEL_SHOWN:
        return str(pauli)
    label = "".join(pauli.letters.get(qubit, "I") for qubit in reversed(range(pauli.width)))
    return f"-{label}" if pauli.is_negative else label


def _read_all(given: Sequence[object]) -> list[SignedPauli]:
    paulis = [_read(one) for one in given]
    if not paulis:
        raise UsageError(f"Stabilizers got no Pauli string, so it could not fail. {_FORMS}")
    if len(widths := sorted({pauli.width for pauli in paulis if pauli.width is not None})) > 1:
        raise UsageError(
            f"Stabilizers got labels of the lengths {shown(widths)}. Pad them with I to one length."
        )
    return paulis


def _read(given: object) -> SignedPauli:
    text = given.to_label() if isinstance(given, Pauli) else given
    if isinstance(given, stim.PauliString):  # Its text has qubit 0 leftmost.
        sign, letters = re.split(r"(?=[_XYZ]|$)", str(given), maxsplit=1)
        text = sign + letters[::-1].replace("_", "I")
    if not isinstance(text, str):
        raise UsageError(f"Stabilizers got {shown(given)}, which is no Pauli string. {_FORMS}")
    if label := _LABEL.fullmatch(text.strip()):
        by_qubit = {qubit: letter for qubit, letter in enumerate(reversed(label[2])) if letter != "I"}
        pauli = SignedPauli(by_qubit, label[1] == "-", len(label[2]))
    else:
        try:
            pauli = parse_sparse(text)
        except ValueError as cause:
            raise UsageError(f"Stabilizers cannot read {shown(given)}: {cause}. {_FORMS}") from None
    if not pauli.letters:
        raise UsageError(f"Stabilizers got the identity {shown(given)}, which says nothing. Leave it out.")
    return pauli
