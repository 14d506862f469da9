"""`Detectors`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import stim
from qiskit.circuit import ClassicalRegister, Clbit

from pytest_qomino._assertions.parities import ParityAssertion, read_off, without_pairs
from pytest_qomino._circuits.frameworks.from_stim import annotated_parities
from pytest_qomino._codes.decoding import Decoder
from pytest_qomino._codes.distance import Unseen
from pytest_qomino._codes.faults import Fault, FaultModel, NoFaultModel, NotClifford
from pytest_qomino._codes.frames import without_frames
from pytest_qomino._core.errors import LimitError, UsageError, is_real, is_whole, shown
from pytest_qomino._core.message import first_few, plural
from pytest_qomino._core.suspect import Blame
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.clifford.notation import Flow
from pytest_qomino._oracles.parities import DecodingRule
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.codes import UnseenFaults
from pytest_qomino._questions.parities import OddParities
from pytest_qomino._questions.planner import ask

_FORM = "Give a list of parities, each a list of clbits, as in [[0], [0, 2]]."
_MAX_CLBITS_SHOWN = 8
_HOOK_WEIGHT = 0.1


class Parity(NamedTuple):
    """Clbits, and whether their sum is odd."""

    clbits: tuple[int | Clbit, ...]
    is_odd: bool = False


ParityLike: TypeAlias = Iterable[object] | Parity
"""Indices or `Clbit`s, or a register."""


@dataclass(frozen=True, init=False)
class Detectors:
    """Each of these parities of clbits is even in every shot without noise.

    Attributes:
        detectors: Each is a list of clbits, as indices or `Clbit`s. `Detectors.odd(clbits)` is one that
            is always odd.
        observables: The parities that hold the logical result, in the same form.
        distance: No fewer faults than this flip an observable and no detector. A fault is any Pauli on
            the qubits of one instruction, or a flipped measurement.
        max_logical_error: On a device, the largest share of shots that decoding may leave wrong.

    Example:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import Detectors, check
        >>> memory = QuantumCircuit(3, 3)
        >>> _ = memory.measure(range(3), range(3))
        >>> check(memory, Detectors([[0, 1], [1, 2]], observables=[[0]], distance=3)).outcome
        'pass'
    """

    detectors: tuple[Parity, ...]
    observables: tuple[Parity, ...]
    distance: int | None
    max_logical_error: float | None

    def __init__(
        self,
        detectors: Iterable[ParityLike],
        *,
        observables: Iterable[ParityLike] = (),
        distance: int | None = None,
        max_logical_error: float | None = None,
    ) -> None:
        object.__setattr__(self, "detectors", _read_all(detectors, "detectors"))
        object.__setattr__(self, "observables", _read_all(observables, "observables"))
        object.__setattr__(self, "distance", distance)
        object.__setattr__(self, "max_logical_error", max_logical_error)
        if not any(parity.clbits for parity in (*self.detectors, *self.observables)):
            raise UsageError(f"Detectors names no clbit, so it could not fail. {_FORM}")
        if not all(parity.clbits for parity in self.observables):
            raise UsageError("Detectors got an observable with no clbit. Name those that hold the result.")
        if distance is not None and not is_whole(distance, 1):
            raise UsageError(f"Detectors got distance={shown(distance)}. Give a whole number from 1.")
        if max_logical_error is not None and not (is_real(max_logical_error) and 0 < max_logical_error < 1):
            raise UsageError(
                f"Detectors got max_logical_error={shown(max_logical_error)}. Give a number between 0 and 1,"
                " both excluded."
            )
        if not self.observables and (distance is not None or max_logical_error is not None):
            raise UsageError(
                "distance and max_logical_error are about a logical result. Give its clbits in"
                " observables=[[...]]."
            )

    @staticmethod
    def odd(clbits: Iterable[object]) -> Parity:
        """Return a detector or an observable whose parity is always odd."""
        return _read(clbits, "Detectors.odd")._replace(is_odd=True)

    @classmethod
    def from_stim(
        cls, circuit: stim.Circuit, *, distance: int | None = None, max_logical_error: float | None = None
    ) -> "Detectors":
        """Return those that a Stim circuit declares, with the parities that it gives them.

        Its k-th measurement is clbit k.
        """
        if not isinstance(circuit, stim.Circuit):
            raise UsageError(f"Detectors.from_stim got {shown(circuit)}. Give a stim.Circuit.")
        detectors, observables = ([Parity(*one) for one in some] for some in annotated_parities(circuit))
        return cls(detectors, observables=observables, distance=distance, max_logical_error=max_logical_error)


class DetectorsAssertion(ParityAssertion, kind=Detectors):
    plural_noun = "parities"
    counts_final_measurements = True

    def read(self, expected: Detectors) -> None:
        if self.case.qubits is not None:
            raise UsageError("Detectors is about clbits. Leave qubits out.")
        self._expected, self._num_detectors = expected, len(expected.detectors)

    def place(self) -> None:
        super().place()
        program, parities = self.case.program, (*self._expected.detectors, *self._expected.observables)
        numbers = [clbit for parity in parities for clbit in parity.clbits if isinstance(clbit, int)]
        numbered = self.case.described.numbered_clbits(numbers, "A detector or an observable")
        self.flows = []
        for clbits, is_odd in parities:
            indices = [numbered[one] if isinstance(one, int) else program.clbits(one)[0] for one in clbits]
            self.flows.append(Flow({}, {}, without_pairs(indices), is_odd))
        observables = self.flows[self._num_detectors :]
        if not any(flow.clbits for flow in self.flows) or not all(flow.clbits for flow in observables):
            raise UsageError(
                "Detectors got a parity that names each of its clbits twice, so it could not fail. Name each"
                " once."
            )
        self._model: FaultModel | None = None

    def name(self, index: int) -> str:
        clbits = self.flows[index].clbits
        listed = first_few(clbits, _MAX_CLBITS_SHOWN)
        listed = f"clbit {listed}" if len(clbits) == 1 else f"clbits {listed}"
        if index < self._num_detectors:
            return f"detector {index} ({listed})"
        return f"observable {index - self._num_detectors} ({listed})"

    def question(self) -> OddParities:
        finals = self.case.program.final_measurements
        return OddParities(self.case.run, [read_off(flow, finals) for flow in self.flows])

    def worded(self, chances: list[float]) -> Result:
        broken = self.broken(chances)
        if not broken:
            counted = [plural(self._num_detectors, "detector")]
            if self._expected.observables:
                counted.append(plural(len(self._expected.observables), "observable"))
            return Result("pass", f"the parities of {' and '.join(counted)} are right in every shot.")
        chance = round(chances[broken[0]], 9)
        wrong = "even" if self.flows[broken[0]].is_negative else "odd"
        found = {1.0: f"is always {wrong}", 0.5: "is random"}.get(
            chance, f"is {wrong} with probability {chance:.6g}"
        )
        return self.failure(broken, found)

    def exact(self) -> Result:
        result, distance = super().exact(), self._expected.distance
        if result.passed and distance is not None:
            answer = ask(UnseenFaults(self._fault_model("A distance"), distance))
            method, cost = f"{result.method} and {answer.method}", result.cost + answer.cost
            if answer.value is not None:
                return replace(self._too_short(answer.value), method=method, cost=cost)
            reason = f"{result.reason} No fewer than {plural(distance, 'fault')} flip an observable unseen."
            result = replace(result, reason=reason, method=method, cost=cost)
        if result.passed:
            self._refuse_unwritten()
        return result

    def noisy(self, runner: Runner) -> Result:
        expected, everything = self._expected, range(len(self.flows))
        if not runner.is_proven:
            if expected.distance is not None:
                raise LimitError("Counts cannot show a distance. Let the exact check run, or leave it out.")
            self._refuse_unwritten()
        if not expected.observables:
            return self.on_device(runner, everything, self.case.initial, 1)
        try:
            decoder = Decoder(self._fault_model("Decoding"))
        except NoFaultModel as cause:
            raise UsageError(
                f"Matching cannot decode this code: {self.locations.text(cause.path)} {cause}, and matching"
                " takes at most two. Check it without a backend, or leave the observables out."
            ) from None
        runner.gives_up = False  # A code is made for shots with many errors.
        compiled, parities = self.compiled(runner, everything, self.case.initial)
        detectors, observables = parities[: self._num_detectors], parities[self._num_detectors :]
        rule = DecodingRule(runner, compiled, detectors, observables, decoder, expected.max_logical_error)
        return rule.judged(runner)

    def _fault_model(self, purpose: str) -> FaultModel:
        if self._model is None:
            detectors, observables = self.flows[: self._num_detectors], self.flows[self._num_detectors :]
            try:
                self._model = FaultModel.of(without_frames(self.locations.all), detectors, observables)
            except NoFaultModel as cause:
                path = cause.path
                if isinstance(cause, NotClifford):
                    path = self.locations.nearest_that_is_not_clifford(path)
                raise UsageError(
                    f"{purpose} follows each fault through Clifford gates, but"
                    f" {self.locations.text(path)} {cause}. Write it in small Clifford gates, or check"
                    " the detectors alone."
                ) from None
        return self._model

    def _too_short(self, unseen: Unseen) -> Result:
        faults, count = self._fault_model("").faults_with(unseen.symptoms), len(unseen.symptoms)
        found = str(count) if unseen.is_fewest or count == 1 else f"at most {count}"
        reason = (
            f"the distance is {found}, not {self._expected.distance}: observable {unseen.observable} is"
            f" flipped by {plural(count, 'fault')}, and no detector is."
        )

        def explain() -> Iterator[Clue]:
            for fault in faults:
                yield Clue("fault", fault=self._fault_text(fault), gate=self.locations.text(fault.path))

        def blamed() -> Iterator[Blame]:
            for fault in faults:  # A fault on two qubits is a hook, which is what shortens a distance.
                words = f"It is where one of the {plural(count, 'fault')} strikes."
                yield Blame(fault.path, words, _HOOK_WEIGHT if len(fault.paulis) > 1 else _HOOK_WEIGHT / 2)

        return Result("bug", reason, explain=explain, blamed=blamed)

    def _fault_text(self, fault: Fault) -> str:
        if fault.moment == "result":
            return "a flipped result of"
        paulis = " and ".join(f"{letter} on qubit {wire}" for wire, letter in sorted(fault.paulis.items()))
        return f"{paulis} {fault.moment}"

    def _refuse_unwritten(self) -> None:
        for index, flow in enumerate(self.flows):
            if unwritten := set(flow.clbits) - self.case.program.written:
                raise UsageError(
                    f"The circuit never writes clbit {min(unwritten)}, so {self.name(index)} checks less than"
                    " it says. Measure into that clbit, or name another."
                )


def _read_all(given: object, argument: str) -> tuple[Parity, ...]:
    if isinstance(given, stim.Circuit):
        raise UsageError(
            "Detectors got a stim.Circuit. For those that it declares, use Detectors.from_stim()."
        )
    if not isinstance(given, Iterable) or isinstance(given, (str, Mapping, Parity)):
        raise UsageError(f"Detectors got {argument}={shown(given)}. {_FORM}")
    return tuple(_read(one, argument) for one in given)


def _read(given: object, argument: str) -> Parity:
    if isinstance(given, Parity):
        return given
    if not isinstance(given, (Iterable, ClassicalRegister)) or isinstance(given, (str, bytes, Mapping)):
        raise UsageError(f"{argument} holds {shown(given)}, which is no list of clbits. {_FORM}")
    clbits = list(given)
    for clbit in clbits:
        if not isinstance(clbit, Clbit) and not is_whole(clbit):
            raise UsageError(f"{argument} names the clbit {shown(clbit)}. Give a Clbit, or its index from 0.")
    return Parity(tuple(clbit if isinstance(clbit, Clbit) else int(clbit) for clbit in clbits))
