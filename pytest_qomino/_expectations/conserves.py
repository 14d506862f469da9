"""`Conserves`."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from qiskit import QuantumCircuit

from pytest_qomino._assertions.observables import read_observable
from pytest_qomino._assertions.pauli_sums import PauliSumAssertion
from pytest_qomino._assertions.sweep import SweptAssertion
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program
from pytest_qomino._core.arguments import ObservableLike, QubitsLike
from pytest_qomino._core.errors import LimitError, OverBudget, Unfit, UsageError
from pytest_qomino._core.message import plural
from pytest_qomino._core.suspect import Blame
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.steps import GateSequence
from pytest_qomino._hamiltonians.blame import breaking_gates, likely_preparations
from pytest_qomino._hamiltonians.eigenstates import SameValues, common_axes, label_of, measured_together
from pytest_qomino._hamiltonians.sums import PauliSum, moved, pauli_on, smallest_coefficient
from pytest_qomino._oracles.conserved import KeptValueRule
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.several import LabelledResult, judge_trials
from pytest_qomino._questions.hamiltonians import Broken, Commutes, Conserved
from pytest_qomino._questions.planner import Refusal, ask
from pytest_qomino._states.reading import state_of_label

_NUM_INPUTS = 4
_ROUNDING = 4e-15  # For each gate, as a share of the largest coefficient.
_PASS_WORK, _PASS_WORK_FOR_A_GATE = 100_000, 200  # Microseconds: ample for a circuit that is right.


@dataclass(frozen=True, eq=False, init=False)
class Conserves:
    """The circuit commutes with each observable, so it keeps that value on every input.

    Leave out the gates that prepare the initial state: they are meant to change the value. Parameters
    that are left unbound stand for all their values, of which some are tried.

    Attributes:
        observables: Each as for `Expectation`: a Pauli label (qubit 0 rightmost), a dict of labels and
            coefficients, a `SparsePauliOp`, a `SparseObservable` or a Hermitian matrix. They act on the
            check's `qubits`. All other qubits take any input too.
        clean_ancillas: Qubits that start in 0, and must end there.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from qiskit.circuit.library import XXPlusYYGate
        >>> from pytest_qomino import Conserves, check
        >>> hop = QuantumCircuit(2)
        >>> _ = hop.append(XXPlusYYGate(0.7), [0, 1])
        >>> check(hop, Conserves({"IZ": 1, "ZI": 1})).outcome
        'pass'
        >>> check(hop, Conserves("IZ")).outcome
        'bug'
    """

    observables: tuple[ObservableLike, ...]
    clean_ancillas: QubitsLike

    def __init__(self, *observables: ObservableLike, clean_ancillas: QubitsLike = ()) -> None:
        if not observables:
            raise UsageError("Conserves got no observable. Give one or more, as in Conserves(number, spin).")
        object.__setattr__(self, "observables", observables)
        object.__setattr__(self, "clean_ancillas", clean_ancillas)


class ConservesAssertion(SweptAssertion, PauliSumAssertion, kind=Conserves):
    """The commutator is no larger than an error within `min_fidelity` could give the smallest term."""

    idle_settings = ("oracle", "atol", "global_phase")
    kind_name = "Conserves"
    advice_on_events = (
        "If that prepares the initial state, leave it out. Else check the gates on each side of it."
    )

    def read(self, expected: Conserves) -> None:
        self._refuse_initial(expected)
        for given in expected.observables:
            if isinstance(given, (list, tuple)) and len(given) > 1 and not _is_one_operator(given):
                raise UsageError(
                    "Conserves got a list, which could be one sum or several observables. For the first give"
                    " a SparsePauliOp, and for the second write Conserves(*observables)."
                )
        operators = [read_observable(given, "Conserves") for given in expected.observables]
        if len(widths := sorted({operator.num_qubits for operator in operators})) > 1:
            raise UsageError(
                f"Conserves got observables on {widths[0]} and on {widths[-1]} qubits. Pad them with I to one"
                " width, or check each by itself."
            )
        self.read_operators(operators, "an observable", expected.clean_ancillas)
        self.values = self.case.binding.unbound(self.case.program.source)
        self._budget = math.inf

    def on(self, program: Program) -> Self:
        """An edit counts only if it passes, which is quick. To prove another fault may take long."""
        other = super().on(program)
        other._budget = self._budget_to_pass
        return other

    @property
    def _budget_to_pass(self) -> float:
        return _PASS_WORK + _PASS_WORK_FOR_A_GATE * len(self.case.program.block.instructions)

    def with_program(self, program: Program, binding: Binding) -> Self:
        other = super().on(program)
        other.case = replace(other.case, binding=binding)
        return other

    def question(self) -> Commutes:
        sums = list(self.sums)
        if self.ancillas:  # Their number of ones stays 0.
            sums.append({pauli_on("Z", [self.qubits.index(qubit)]): 1.0 for qubit in self.ancillas})
        share = 2 * math.sqrt(self.settings.max_infidelity)
        observables = [
            Conserved(one, max(share * smallest_coefficient(one), self._rounding(one))) for one in sums
        ]
        return Commutes(
            gates=self.gates,
            placement=self.placement,
            observables=observables,
            seeks_bugs=self._budget == math.inf,
        )

    def at_these_values(self) -> Result:
        try:
            answer = ask(self.question(), self._budget)
            return self.worded(answer.value).resting_on(answer)
        except Refusal as refusal:
            message = f"{refusal} To settle it, check one step or layer."
        for observable in self.question().observables:
            if paths := self._breaking_paths(observable):
                message += f" It stops at {self.gates_text(paths[:1])}, unless later gates undo that."
                break
        raise self.refusal(message)

    def worded(self, broken: Broken | None) -> Result:
        count = len(self.sums)
        if broken is None:
            self._refuse_lost_terms()
            what = "the observable" if count == 1 else f"all {count} observables"
            size = plural(self.placement.num_inputs, "qubit")
            return Result("pass", f"the circuit conserves {what}, on all inputs of {size}.")
        if broken.which == count:
            reason = "the clean ancillas do not return to 0 on some input."
        else:
            what = "the observable" if count == 1 else f"observable {broken.which + 1} of {count}"
            evidence = f"their commutator has a norm of {broken.norm:.3g} or more"
            reason = f"the circuit does not conserve {what}: {evidence}."
        observable = self.question().observables[broken.which]
        paths = functools.cache(lambda: self._breaking_paths(observable))
        return Result(
            "bug",
            reason,
            explain=lambda: self._explain(paths()),
            blamed=lambda: self._blamed(observable, paths()),
        )

    def _rounding(self, terms: PauliSum) -> float:
        return _ROUNDING * (10 + len(self.case.program.block.instructions)) * max(map(abs, terms.values()))

    def _refuse_lost_terms(self) -> None:
        for terms in self.sums:
            if (smallest := smallest_coefficient(terms)) < 10 * self._rounding(terms):
                raise self.refusal(
                    f"The observable has a coefficient of {smallest:.3g}, which rounding in its larger terms"
                    " could hide. Those are conserved. Give the small terms as an observable of their own."
                )

    def _breaking_paths(self, observable: Conserved) -> list[tuple[int, ...]]:
        if self.is_routed:
            return []
        lowered, terms = self.case.program.lowered_gates, moved(observable.terms, self.placement.starts)
        try:
            indices = breaking_gates(self.gates.gates, terms, observable.allowed / 100)
        except Unfit:
            return []
        return [lowered[index].path for index in indices]

    def _blamed(self, observable: Conserved, paths: Sequence[tuple[int, ...]]) -> Iterator[Blame]:
        terms = moved(observable.terms, self.placement.starts)
        yield from self.mending(self.case.program, paths, terms, observable.allowed / 100)
        for rank, path in enumerate(paths):
            if rank:
                yield Blame(
                    path, "It is in the block that stops conserving the observable.", 0.1 / (1 + rank)
                )
            else:
                yield Blame(path, "From this gate on, the observable is not conserved.", 0.1)

    def _explain(self, paths: Sequence[tuple[int, ...]]) -> Iterator[Clue]:
        if paths:
            yield Clue("stops conserving", gate=self.gates_text(paths[:1]))
        elif self.is_routed:
            yield Clue("routed")
        question, lowered = self.question(), self.case.program.lowered_gates
        for preparation in likely_preparations(self.case.program.block.instructions, question.gates.gates):
            rest = [gate for index, gate in enumerate(question.gates.gates) if index not in preparation]
            without = replace(question, gates=GateSequence(rest), seeks_bugs=False)
            try:
                is_conserved = ask(without, self._budget_to_pass).value is None
            except (LimitError, OverBudget):
                continue
            if is_conserved:
                yield Clue("preparation", gates=self.gates_text(lowered[i].path for i in sorted(preparation)))
                return
        if paths and self.case.program.is_transpiled:
            yield Clue("transpiled preparation")

    def noisy(self, runner: Runner) -> Result:
        """Run product states of known value. They show how the device does, and can prove only a bug."""
        groups = measured_together(self.sums)
        if not groups:
            raise LimitError(
                "No one basis measures all terms of the observable, so a shot cannot show its value. Check it"
                " with backend='ideal', and on the device one such as the number of particles."
            )
        count = _NUM_INPUTS * len(groups)
        result = judge_trials(
            runner,
            count,
            lambda index, shared: self._trial(runner, groups[index % len(groups)], shared),
            "input",
        )
        if (num_left := len(self.sums) - sum(map(len, groups))) > 0:
            note = f"The device did not run {plural(num_left, 'observable')}, which no one basis measures."
            result = result.with_notes(note)
        if result.passed and not runner.is_proven:
            reason = f"{count} inputs keep their value, but that does not show it for every input."
            return replace(result, decision="fail", reason=reason, advice=Clue("sampled inputs"))
        return result

    def _trial(self, runner: Runner, sums: Sequence[PauliSum], num_circuits: int) -> LabelledResult:
        axes, placement = common_axes(sums), self.placement
        assert axes is not None
        bits = runner.random.integers(2, size=placement.num_inputs).tolist()
        by_qubit = dict(
            zip(self.qubits, reversed(label_of(axes, bits + [0] * len(self.ancillas))), strict=True)
        )
        label = "".join(by_qubit[qubit] for qubit in sorted(by_qubit, reverse=True))
        onto_z = QuantumCircuit(len(axes))
        for index, axis in enumerate(axes.values()):
            if axis == "Y":
                onto_z.sdg(index)
            if axis != "Z":
                onto_z.h(index)
        start = sum(bits[place] << index for index, place in enumerate(axes))
        keeps = SameValues(sums, list(axes), start, math.sqrt(self.settings.max_infidelity))
        measured = [placement.ends[place] for place in axes]
        experiment = self.case.around(self.case.preparation(state_of_label(label)), onto_z, measured)
        rule = KeptValueRule(runner, runner.compile(experiment, is_along_z=True), keeps, num_circuits)
        return LabelledResult(f"on the input |{label}>", rule.judged(runner))


def _is_one_operator(given: Sequence[object]) -> bool:
    """Tell the rows of a matrix, or pairs of a label and a coefficient, from a list of operators."""
    return all(isinstance(item, (list, tuple, np.ndarray)) for item in given)
