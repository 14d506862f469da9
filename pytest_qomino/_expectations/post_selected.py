"""`PostSelected`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.case import refuse_two_roles
from pytest_qomino._assertions.selected_case import SelectedCase
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._core.arguments import ExpectedLike
from pytest_qomino._core.errors import UsageError, is_real, is_whole, shown
from pytest_qomino._core.message import bitstring, plural, qubits_text
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._oracles.post_selection import judge_selected
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.runs import Never
from pytest_qomino._questions.states import Probabilities
from pytest_qomino._states.reading import bits_of


@dataclass(frozen=True, eq=False)
class PostSelected:
    """In the runs where the `given` qubits end in their bits, the other qubits are as `expected`.

    Attributes:
        expected: A state, a `DensityMatrix`, a `Distribution`, `MostLikely` or an `Expectation`. It describes
            the check's `qubits` or `clbits`: by default the others that are measured, or else all the others.
        given: Bits by qubit, register or tuple of qubits, as in {2: "0"} or {(2, 3): "01"}. The first qubit
            of a key is the rightmost bit.
        probability: The chance of those bits. By default any will do but 0.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import PostSelected, check
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cx(0, 1)
        >>> check(bell, PostSelected("1", given={1: "1"}, probability=0.5)).outcome
        'pass'
    """

    expected: ExpectedLike
    given: Mapping[Any, str | int]
    probability: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.given, Mapping) or not self.given:
            raise UsageError(
                f"PostSelected got given={shown(self.given)}. Give bits by qubit, as in {{2: '0'}}."
            )
        chance = self.probability
        if chance is not None and not (is_real(chance) and 0 < chance <= 1 + 1e-9):
            raise UsageError(
                f"PostSelected got probability={shown(chance)}. Give a real number above 0 and at most 1. To"
                " say that some bits never come, expect a Distribution of those qubits."
            )
        if not Assertion.kind_of(self.expected).can_be_selected:
            raise UsageError(
                f"PostSelected cannot hold {type(self.expected).__name__}. Give a state, Distribution,"
                " MostLikely or Expectation, with all the given bits in one mapping. For what a circuit does"
                " to every input when its ancillas end in 0, use BlockEncoding."
            )


class PostSelectedAssertion(Assertion, kind=PostSelected):
    """The inner assertion holds in the normalised state that is left."""

    @classmethod
    def idle_for(cls, expected: PostSelected) -> tuple[str, ...]:
        idle = Assertion.kind_of(expected.expected).idle_for(expected.expected)
        if expected.probability is None:
            return idle
        return tuple(name for name in idle if name not in ("atol", "min_fidelity"))

    def read(self, expected: PostSelected) -> None:
        self.idle_settings, self._expected = self.idle_for(expected), expected.expected
        self._probability = expected.probability and min(1.0, float(expected.probability))
        self._given = _given(expected.given, self.case.program)
        self._inner: Assertion | None = None
        refuse_two_roles(self.case.qubits, self._given, "given")
        if len(self._given) == self.case.program.num_qubits:
            raise UsageError(
                "given names every qubit, so none is left for expected. For the probability of an outcome,"
                " use Distribution({...})."
            )

    def place(self) -> None:
        case = self.case
        _refuse_reset(case.program, self._given)
        if self._inner is not None:
            self._inner = self._inner.on(case.program)
            return
        try:
            self._inner = Assertion.kind_of(self._expected)(
                self._expected, SelectedCase.of(case, self._given)
            )
        except UsageError as error:
            raise type(error)(
                f"Inside PostSelected, expected leaves out the given {qubits_text(list(self._given))}."
                f" {error}"
            ) from None

    def exact(self) -> Result:
        inner, case = self._parts()
        verb = "reads" if len(self._given) == 1 else "read"
        bits = f"{qubits_text(list(self._given))} {verb} {bitstring(case.given_bits, len(self._given))}"
        answer = ask(Probabilities(case.plain.run, Readout.of_wires(case.given_wires), [case.given_bits]))
        chance = min(1.0, answer.value[case.given_bits])
        try:
            result = inner.exact()
        except Never:
            reason = f"it never happens that {bits}, so no run is kept."
            return Result("bug", reason, fidelity=0.0).resting_on(answer)
        if result.passed and self._probability is not None and not self._is_close(chance, self._probability):
            reason = f"the probability that {bits} is {chance:.12g}, not {self._probability:.12g}."
            return Result(
                "bug", f"{reason} What is left then is right.", fidelity=result.fidelity
            ).resting_on(answer)
        return replace(
            result,
            reason=f"when {bits} (probability {chance:.6g}), {result.reason}",
            doubt=result.doubt or answer.doubt,
            cost=result.cost + answer.cost,
        )

    def noisy(self, runner: Runner) -> Result:
        inner, case = self._parts()
        return judge_selected(runner, case.acceptance(), case.given_bits, self._probability, inner.noisy)

    def _parts(self) -> tuple[Assertion, SelectedCase]:
        assert self._inner is not None
        assert isinstance(self._inner.case, SelectedCase)
        return self._inner, self._inner.case

    def _is_close(self, chance: float, expected: float) -> bool:
        """Without `atol` the tolerance is relative, so that a small probability is checked too."""
        if self.settings.atol is not None:
            return self.settings.is_close(abs(chance - expected))
        return abs(chance - expected) <= math.sqrt(self.settings.max_infidelity) * expected


def _given(given: Mapping[Any, Any], program: Program) -> dict[int, int]:
    program.qubits(list(given), "given")  # Each qubit only once.
    bits: dict[int, int] = {}
    for key, value in given.items():
        qubits = program.qubits(key, "given")
        text = bits_of(value) if isinstance(value, str) else None
        number = int(text, 2) if text and len(text) == len(qubits) else value
        if not qubits or not is_whole(number) or int(number) >> len(qubits):
            raise UsageError(
                f"given has {shown(value)} under {shown(key)}, which is {plural(len(qubits), 'qubit')}. Give"
                " one bit for each, as a bitstring or an integer."
            )
        bits |= {qubit: int(number) >> place & 1 for place, qubit in enumerate(qubits)}
    return bits


def _refuse_reset(program: Program, given: Mapping[int, int]) -> None:
    instructions = [lowered.instruction for lowered in program.body_block.instructions]
    last = {qubit: one.name for one in instructions if one.name not in IDLING for qubit in one.qubits}
    for qubit in given:
        if last.get(program.frame.qubits[program.outputs[qubit]]) == "reset":
            raise UsageError(
                f"given is about how qubits end, and the circuit ends by resetting qubit {qubit}. Check the"
                " circuit without that reset."
            )
