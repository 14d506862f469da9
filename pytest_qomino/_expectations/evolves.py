"""`Evolves`."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from itertools import chain
from typing import Any, cast

from qiskit.circuit import ParameterExpression

from pytest_qomino._assertions.observables import read_observable
from pytest_qomino._assertions.pauli_sums import PauliSumAssertion
from pytest_qomino._assertions.tolerance import agreement_result
from pytest_qomino._assertions.unitaries import GatesAssertion
from pytest_qomino._circuits.binding import name_of
from pytest_qomino._circuits.program import Program
from pytest_qomino._circuits.symbolic import with_symbols
from pytest_qomino._core.arguments import ObservableLike, QubitsLike, TimeLike
from pytest_qomino._core.errors import LimitError, Unfit, UsageError, is_real, is_whole, shown
from pytest_qomino._core.limits import MAX_COMPARED_MATRIX_QUBITS, MAX_EVOLUTION_SECONDS
from pytest_qomino._core.message import plural
from pytest_qomino._core.suspect import Blame
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._diagnosis.target_outputs import TargetOutputs, target_of_unitary
from pytest_qomino._exact.steps import Gate, GateSequence
from pytest_qomino._hamiltonians.blame import (
    ROUNDING_IN_A_TERM,
    gates_before,
    rotations_near,
    telling_observable,
    wrong_constants,
)
from pytest_qomino._hamiltonians.order import COEFFICIENT_TOLERANCE, Order, WrongTerm, wrong_angles
from pytest_qomino._hamiltonians.parts import parts_of
from pytest_qomino._hamiltonians.sums import exponential, moved, narrowed, scaled
from pytest_qomino._hamiltonians.taylor import MAX_ORDER
from pytest_qomino._oracles.choosing import oracle_for
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._questions.agreement import Agreement, Tolerance
from pytest_qomino._questions.hamiltonians import HasOrder, IsExponential
from pytest_qomino._questions.planner import Refusal

_MAX_NAMED_TERMS = 3
_MAX_AIMED_QUBITS = 8
_MAX_EXPONENT = 1e9  # Radians. Past this a float no longer holds an angle to `min_fidelity`.


@dataclass(frozen=True, eq=False)
class Evolves:
    """The circuit is exp(-i `hamiltonian` `time`) on every input: to an order, or within `min_fidelity`.

    Attributes:
        hamiltonian: As the observable of `Expectation`: a `SparsePauliOp`, a dict of labels (qubit 0
            rightmost) and coefficients, a `SparseObservable` or a Hermitian matrix. It acts on the check's
            `qubits`. Any other qubit must be left as it was.
        time: The circuit's `Parameter`, or a multiple of it such as `10 * dt`. The circuit must then agree
            with the evolution up to the power `order` of it. With a number, `min_fidelity` says how near the
            circuit must be, Trotter error included.
        order: From 1 to 4. Lie's formula has the order 1, and Suzuki's have 2 and 4.
        clean_ancillas: Qubits that start in 0, and must end there.

    Examples:
        >>> from qiskit.circuit import Parameter, QuantumCircuit
        >>> from pytest_qomino import Evolves, check
        >>> t = Parameter("t")
        >>> step = QuantumCircuit(2)
        >>> _ = step.rzz(2 * t, 0, 1), step.rx(t, 0)
        >>> check(step, Evolves({"ZZ": 1, "IX": 0.5}, t)).outcome
        'pass'
        >>> check(step, Evolves({"ZZ": 1, "IX": 0.5}, t, order=2)).reason
        'the circuit is exp(-iHt) to order 1, not 2.'
    """

    hamiltonian: ObservableLike
    time: TimeLike
    _: KW_ONLY
    order: int = 1
    clean_ancillas: QubitsLike = ()

    def __post_init__(self) -> None:
        time = self.time
        if not (is_whole(self.order, 1) and self.order <= MAX_ORDER):
            raise UsageError(
                f"Evolves got order={shown(self.order)}. Give a whole number from 1 to {MAX_ORDER}."
            )
        if isinstance(time, ParameterExpression) and not time.parameters:
            object.__setattr__(self, "time", time := time.numeric())
        if isinstance(time, ParameterExpression):
            _rate_of(time)
        elif not is_real(time):
            raise UsageError(
                f"Evolves got the time {shown(time)}. Give the circuit's Parameter, or a finite real number."
            )
        elif self.order != 1:
            raise UsageError(
                f"Evolves got order={self.order} and the time {time}, but at one time a circuit has no order."
                " Give the circuit's Parameter as the time, or leave order out and set min_fidelity."
            )


class EvolvesAssertion(PauliSumAssertion, kind=Evolves):
    """Asks for the order if the time is a parameter, and else for the distance."""

    takes_unbound = True
    kind_name = "Evolves"
    advice_on_events = "Check the evolution alone, without what prepares or reads the state."

    @classmethod
    def idle_for(cls, expected: Evolves) -> tuple[str, ...]:
        if isinstance(expected.time, ParameterExpression):
            return ("oracle", "atol", "min_fidelity")
        return ("oracle", "atol")

    def read(self, expected: Evolves) -> None:
        self._refuse_initial(expected)
        self.idle_settings, self._order = self.idle_for(expected), int(expected.order)
        operator = read_observable(expected.hamiltonian, "Evolves", "Hamiltonian")
        self.read_operators([operator], "a Hamiltonian", expected.clean_ancillas)
        self._offset = float(operator.coeffs[~(operator.paulis.x | operator.paulis.z).any(axis=1)].sum().real)
        self._time_name: str | None = None
        if isinstance(expected.time, ParameterExpression):
            (parameter,) = expected.time.parameters
            self._time_name, self._factor = name_of(parameter), _rate_of(expected.time)
        else:
            self._factor = float(cast(float, expected.time))
            if (largest := abs(self._factor) * max(abs(operator.coeffs))) > _MAX_EXPONENT:
                raise UsageError(
                    f"The time times a coefficient is {largest:.3g} radians, too many for a float."
                    " Check the units: Evolves takes hbar as 1."
                )
        self._refuse_other_parameters()

    def place(self) -> None:
        super().place()
        self._exponent = scaled(self.sums[0], self._factor)
        self._program = self.case.program if self._time_name is None else self._with_symbolic_time()

    def _with_symbolic_time(self) -> Program:
        others = {name: value for name, value in self.case.binding.values.items() if name != self._time_name}
        try:
            return with_symbols(self.case.program, others)
        except LimitError:
            raise
        except UsageError as error:  # It has been lowered once already, so the symbol is the cause.
            raise UsageError(
                f"To find its order, every gate must have a definition while {self._time_name!r} has no"
                f" value. Use such gates, or give Evolves a number as the time. ({error})"
            ) from None

    def question(self) -> HasOrder | IsExponential:
        if self._time_name is None:
            return IsExponential(
                program=self._program,
                gates=self.gates,
                placement=self.placement,
                exponent=self._exponent,
                offset=self._offset * self._factor,
                tolerance=Tolerance.of(self.settings, against_gates=False),
                wants_proof=self.settings.exact is True,
            )
        if self.settings.global_phase == "check":
            raise UsageError(
                "The order of a circuit leaves out its global phase. Use global_phase='ignore', or give"
                " Evolves a number as the time."
            )
        return HasOrder(
            parts=parts_of(self._program),
            num_wires=self._program.frame.num_qubits,
            placement=self.placement,
            hamiltonian=self._exponent,
            order=self._order,
        )

    def exact(self) -> Result:
        try:
            return super().exact()
        except Refusal as refusal:
            advice = "Ask for a lower order, or check the circuit before it is transpiled."
            if self._time_name is None:
                advice = (
                    "With the circuit's Parameter as the time, its terms and its order are checked exactly."
                )
            raise self.refusal(f"{refusal} {advice}") from None

    def worded(self, found: Order | Agreement) -> Result:
        return self._about_order(found) if isinstance(found, Order) else self._about_distance(found)

    def _about_order(self, found: Order) -> Result:
        reached, wrong = found
        if reached == self._order:
            size = plural(self.placement.num_inputs, "qubit")
            return Result("pass", f"the circuit is exp(-iHt) to order {reached}, on all inputs of {size}.")
        if reached is None:
            reason = (
                f"the circuit is not the identity at {self._time_name} = 0, so it is exp(-iHt) to no order."
            )
            origins = functools.cache(self._wrong_constants)
            return Result(
                "bug",
                reason,
                explain=lambda: self._explain_constants(origins()),
                blamed=lambda: chain(
                    self._mending(origins()), self._blamed(origins(), "No later gate undoes it.")
                ),
                tries_edits=False,
            )
        if reached == 0:
            reason = f"the circuit is not exp(-iHt): {self._term_text(wrong[0], self._factor)}."
            return Result(
                "bug",
                reason,
                explain=lambda: self._explain_terms(wrong, self._factor),
                blamed=lambda: self._blamed_for_terms(wrong, self._factor),
                tries_edits=False,
            )
        (term,) = wrong
        string = self.string_text(term.pauli)
        clue = Clue(
            "remainder",
            term=string,
            size=term.actual / (reached + 1),
            time=self._time_name,
            power=reached + 1,
        )
        return Result(
            "bug",
            f"the circuit is exp(-iHt) to order {reached}, not {self._order}.",
            explain=lambda: [clue],
            blamed=lambda: self._blamed(
                term.origins, f"Its place among the other rotations leaves {string}."
            ),
            tries_edits=False,
        )

    def _about_distance(self, found: Agreement) -> Result:
        @functools.cache
        def wrong() -> list[WrongTerm] | None:
            try:
                return wrong_angles(self._program, self._exponent, self.placement)
            except Unfit:
                return None

        def explain() -> Iterator[Clue]:
            if terms := wrong():
                yield from self._explain_terms(terms, self._factor or 1.0, tells_first=True)
            elif terms is not None:
                yield Clue("Trotter error")

        def blamed() -> Iterator[Blame]:
            if (terms := wrong()) is None:
                return self._blamed(
                    self._wrong_constants(), "It is no small rotation, and no later gate undoes it."
                )
            return self._blamed_for_terms(terms, self._factor or 1.0)

        at_time = f"exp(-iHt) at t = {self._factor:.10g}"
        result = agreement_result(
            found,
            right=f"the circuit is within min_fidelity of {at_time}, on all inputs",
            wrong=f"on some input the circuit is not within min_fidelity of {at_time}",
            explain=explain,
        )
        return result if result.passed or found.wrong_phase is not None else replace(result, blamed=blamed)

    def _term_text(self, term: WrongTerm, unit: float) -> str:
        string, actual, expected = self.string_text(term.pauli), term.actual / unit, term.expected / unit
        if not term.origins:
            return f"it lacks the term {string}, whose coefficient is {expected:.10g}"
        if not expected:
            return f"it has the term {string} with the coefficient {actual:.10g}, which the Hamiltonian lacks"
        return f"it gives the term {string} the coefficient {actual:.10g}, not {expected:.10g}"

    def _explain_terms(
        self, wrong: Sequence[WrongTerm], unit: float, *, tells_first: bool = False
    ) -> Iterator[Clue]:
        for rank, term in enumerate(wrong[:_MAX_NAMED_TERMS]):
            if rank or tells_first:
                yield Clue("wrong term", words=self._term_text(term, unit))
            if term.origins:
                yield Clue("gates of a term", gates=self.gates_text(map(self._path_of, term.origins)))
        if len(wrong) > _MAX_NAMED_TERMS:
            yield Clue("more wrong terms", count=len(wrong))
        if len(wrong) == len(self._exponent) > 1 and all(term.expected and term.actual for term in wrong):
            ratios = [term.actual / term.expected for term in wrong]
            if max(ratios) - min(ratios) <= COEFFICIENT_TOLERANCE * abs(ratios[0]):
                yield Clue("common factor", factor=ratios[0])
                if round(ratios[0], 6) in (0.5, 2):
                    yield Clue("half angles")

    def _blamed_for_terms(self, wrong: Sequence[WrongTerm], unit: float) -> Iterator[Blame]:
        """Blame the rotations of wrong terms; then the gates that set their axes, or that lie nearest."""
        yield from self._mending([origin for term in wrong for origin in term.origins])
        for rank, term in enumerate(wrong):
            words = f"With it, {self._term_text(term, unit).replace('it', 'the circuit', 1)}."
            for origin in term.origins:
                yield Blame(self._path_of(origin), words, 0.1 / (1 + rank / len(wrong)))
        if not wrong:
            return
        parts, first = parts_of(self._program), wrong[0]
        string = self.string_text(first.pauli)
        if first.origins:
            origins = gates_before(parts, first.origins[0])
            words = f"It sets the axis of a rotation that gives {string}."
        else:
            origins = rotations_near(parts, first.pauli)
            words = f"It turns the qubits of the missing term {string}."
        for origin in origins:
            yield Blame(self._path_of(origin), words, 0.02)

    def _wrong_constants(self) -> list[int]:
        if self.is_routed:
            return []
        return wrong_constants(parts_of(self._program), self.placement, is_timed=self._time_name is not None)

    def _mending(self, origins: Sequence[int]) -> Iterator[Blame]:
        """Each block should be the identity when no time passes, even if its rounds cancel in all."""
        if self._time_name is not None and not self.is_routed:
            paths, observable = list(map(self._path_of, origins)), telling_observable(self.placement)
            yield from self.mending(self._program, paths, observable, ROUNDING_IN_A_TERM)

    def _explain_constants(self, origins: Sequence[int]) -> Iterator[Clue]:
        if origins:
            yield Clue("not undone", gates=self.gates_text(map(self._path_of, origins)))
        elif self.is_routed:
            yield Clue("routed")
        yield Clue("evolution alone")

    def _blamed(self, origins: Sequence[int], words: str) -> Iterator[Blame]:
        for rank, origin in enumerate(origins):
            yield Blame(self._path_of(origin), words, 0.1 / (1 + rank))

    def _path_of(self, origin: int) -> tuple[int, ...]:
        return self._program.block.instructions[origin].path

    def _refuse_other_parameters(self) -> None:
        source, binding, time = self.case.program.source, self.case.binding, self._time_name
        names = [name_of(parameter) for parameter in source.parameters]
        if time is not None and time not in names:
            raise UsageError(
                f"Evolves got the time {time!r}, but the circuit's parameters are {shown(names)}. Give one of"
                " those, or the time as a number."
            )
        if unbound := [name for name in binding.unbound(source) if name != time]:
            raise UsageError(
                f"The circuit has unbound parameters: {shown(unbound)}. Give their values, as in"
                f" parameters={{{unbound[0]!r}: 0.5}}. Only the time of Evolves may be left without one."
            )

    def target_outputs(self) -> TargetOutputs | None:
        exponent, places = narrowed(self._exponent)
        if len(places) > _MAX_AIMED_QUBITS:
            return None
        gate = Gate(exponential(exponent, len(places)), tuple(self.qubits[place] for place in places))
        ends = [end for _, end in sorted(zip(self.qubits, self.placement.ends, strict=True))]
        return target_of_unitary(GateSequence([gate]), self.qubits[: self.placement.num_inputs], ends)

    def noisy(self, runner: Runner) -> Result:
        """A circuit that is proved right is held to its own gates. So Trotter error is not called noise."""
        case = replace(self.case, oracle=oracle_for(self.settings._replace(oracle="adaptive")))
        if runner.is_proven:
            runner.patience = MAX_EVOLUTION_SECONDS  # The proof is quick where shots take an hour.
            result = _Mirrors((case.program, ()), replace(case, qubits=None, clbits=None)).noisy(runner)
            if self._time_name is None:
                return result
            value = {**case.binding.unbound(case.program.source), **case.binding.values}[self._time_name]
            note = f"The device ran it with {self._time_name} = {value:.10g}. Choose that with parameters=."
            return result.with_notes(note)
        if self._time_name is not None or len(self.acted_on) > MAX_COMPARED_MATRIX_QUBITS:
            raise LimitError(
                "Counts alone cannot show an order, nor the evolution of over"
                f" {MAX_COMPARED_MATRIX_QUBITS} qubits. Let the exact check run."
            )
        index_of = {self.qubits.index(qubit): index for index, qubit in enumerate(self.acted_on)}
        matrix = exponential(moved(self._exponent, index_of), len(self.acted_on))
        if len(self.acted_on) < self.placement.num_inputs and case.clbits is None:
            case = replace(case, qubits=tuple(self.acted_on))
        return _Mirrors((matrix, self.ancillas), case).noisy(runner)


class _Mirrors(GatesAssertion):
    """The mirror circuits of an operator with some clean ancillas."""

    def read(self, expected: tuple[Any, Sequence[int]]) -> None:
        self.read_operator(*expected)


def _rate_of(time: ParameterExpression) -> float:
    """Return the factor of a time that is a multiple of one parameter."""
    if len(time.parameters) == 1:
        (parameter,) = time.parameters
        try:
            rate = float(time.gradient(parameter))
            if rate and math.isfinite(rate) and time.bind({parameter: 0}).numeric() == 0:
                return rate
        except (RuntimeError, TypeError):
            pass
    raise UsageError(f"Evolves got the time {time}. Give one Parameter or a multiple of it, such as 10 * dt.")
