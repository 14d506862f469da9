"""What the comparisons of a circuit with a unitary, and with any other process, have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._assertions.tolerance import agreement_result, needing_entries
from pytest_qomino._core.message import bitstring
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._oracles.choosing import judge_inputs
from pytest_qomino._oracles.mirror import Mirror
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.agreement import Agreement, Witness
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import Outputs, SameProcess
from pytest_qomino._states.reading import state_of_label
from pytest_qomino._states.state import Placed

_MAX_TERMS_SHOWN = 4


class ProcessAssertion(Assertion):
    """On the worst input, entangled with other qubits or not, the outputs reach `min_fidelity`.

    Attributes:
        noun: What messages call the other side.
        inputs: The program's qubits that take the input. The others start in 0.
    """

    noun = "the reference"
    inputs: Sequence[int]

    @abstractmethod
    def question(self) -> SameProcess: ...

    @abstractmethod
    def reason_to_pass(self) -> str:
        """Return it, with no full stop."""

    @abstractmethod
    def by_entries(self, branches: list[Branch]) -> Result:
        """Judge by `atol` what the circuit makes of every input."""

    @abstractmethod
    def hints(self, witness: Witness) -> Iterator[Clue]:
        """Yield why the two may differ on this input."""

    def exact(self) -> Result:
        if self.settings.atol is None:
            return super().exact()
        question = self.question()
        with needing_entries():
            answer = ask(Outputs(question.actual, question.initial))
            question.expected.cost(question.num_inputs)  # It raises if the other side is too large.
            return self.by_entries(answer.value).resting_on(answer)

    def worded(self, found: Agreement) -> Result:
        def explain() -> Iterator[Clue]:
            if found.witness is not None and found.fidelity is not None:
                yield Clue("worst input", fidelity=found.fidelity)
            yield from found.explain()
            if found.witness is not None:
                yield from self.hints(found.witness)

        wrong = f"the circuit and {self.noun} differ on {self._words_for(found.witness)}"
        return agreement_result(found, right=self.reason_to_pass(), wrong=wrong, explain=explain)

    def padded(self, label: str) -> str:
        """Return the label of all the program's qubits, from that of its `inputs`."""
        letters = dict(zip(self.inputs, reversed(label), strict=True))
        return "".join(letters.get(qubit, "0") for qubit in reversed(range(self.case.program.num_qubits)))

    def by_mirrors(self, runner: Runner, image: Callable[[str], Placed], qubits: Sequence[int]) -> Result:
        """Test zeros, and for each other basis state x the superposition of x with x less its lowest 1.

        These inputs span all states, and overlap along a tree that joins them all. So what leaves each of
        them unchanged is the identity; and a wrong phase on one basis state shows in full, at any width.
        `image` gives the right output for the label of an input.
        """

        def mirror(index: int) -> Mirror:
            label = bitstring(index, len(self.inputs)) if self.inputs else ""
            if index:
                higher, _, lower = label.rpartition("1")
                label = f"{higher}+{lower}"
            whole = self.padded(label)
            return self.case.mirror(image(label), qubits, state_of_label(whole), f"the input |{whole}>")

        return judge_inputs(runner, self.case.oracle, 2 ** len(self.inputs), mirror)

    def _words_for(self, witness: Witness | None) -> str:
        if self.case.initial is not None:
            return "that input"
        if witness is None:
            return "some input"
        if witness.words:
            return witness.words
        if not self.inputs:
            return f"the input |{self.padded('')}>"
        kets = {f"|{self.padded(label)}>": amplitude for label, amplitude in witness.terms.items()}
        amplitudes = list(kets.values())
        if len(kets) == 1:
            return f"the input {next(iter(kets))}"
        if len(kets) == 2 and np.allclose(amplitudes, amplitudes[0]):
            return f"the input ({' + '.join(kets)})/sqrt(2)"
        largest = sorted(kets, key=lambda ket: -abs(kets[ket]))[:_MAX_TERMS_SHOWN]
        terms = [f"({kets[ket]:.3f}){ket}" for ket in largest]
        if len(kets) > len(largest):
            terms.append("...")
        return f"the input {' + '.join(terms)}"
