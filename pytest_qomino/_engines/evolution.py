"""Is a circuit exp(-iHt)? By its power series in t; against the exact evolution; or by commutator bounds."""

import math
from collections.abc import Callable

from qiskit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_CARRYING_WORK, MAX_COMPARED_MATRIX_QUBITS
from pytest_qomino._exact.clifford.gates import ROUNDING
from pytest_qomino._exact.steps import Gate, GateSequence, only_gates, steps_of
from pytest_qomino._hamiltonians.order import Order, order_of
from pytest_qomino._hamiltonians.parts import parts_of
from pytest_qomino._hamiltonians.probes import least_angle
from pytest_qomino._hamiltonians.pushed import Pushed
from pytest_qomino._hamiltonians.sums import all_commute, exponential, narrowed, operator_of, wires_of
from pytest_qomino._hamiltonians.trotter_error import angle_bounds
from pytest_qomino._questions.agreement import Agreement
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.hamiltonians import HasOrder, IsExponential
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import Process, SameProcess

_GATE_COST = 100
_ROUNDINGS_IN_A_PART = 4


class PowerSeries(Engine[HasOrder], answers=(HasOrder,)):
    def cost(self, question: HasOrder) -> float:
        return _GATE_COST * len(question.parts)

    def answer(self, question: HasOrder, budget: float) -> Answer[Order]:
        pushed = Pushed(question.parts, question.num_wires)
        return Answer(
            order_of(pushed, question.hamiltonian, question.placement, question.order), "power series"
        )


class CommutingTerms(Engine[IsExponential], answers=(IsExponential,)):
    """If all terms commute, one rotation for each is the exact evolution, at any width and for any time."""

    def cost(self, question: IsExponential) -> float | None:
        if not all_commute(question.exponent):
            return None
        return _GATE_COST * (len(question.gates.gates) + len(question.exponent))

    def answer(self, question: IsExponential, budget: float) -> Answer[Agreement]:
        circuit = QuantumCircuit(len(question.placement.ends))
        circuit.append(PauliEvolutionGate(operator_of(question.exponent, circuit.num_qubits)), circuit.qubits)
        gates = only_gates(steps_of(lower(circuit)))
        return _compared(question, gates)


class ExponentialMatrix(Engine[IsExponential], answers=(IsExponential,)):
    def cost(self, question: IsExponential) -> float:
        width = len(wires_of(question.exponent))
        if width > MAX_COMPARED_MATRIX_QUBITS:
            raise Unfit(f"for a matrix, the Hamiltonian acts on over {MAX_COMPARED_MATRIX_QUBITS} qubits")
        return 500 + 8**width / 500 + _GATE_COST * len(question.gates.gates)

    def answer(self, question: IsExponential, budget: float) -> Answer[Agreement]:
        exponent, places = narrowed(question.exponent)
        answer = _compared(question, GateSequence([Gate(exponential(exponent, len(places)), tuple(places))]))
        return answer._replace(cost=answer.cost + self.cost(question))


class CommutatorBounds(Engine[IsExponential], answers=(IsExponential,)):
    """It gives no fidelity, and may search long for a lower bound. So it is the last resort."""

    def cost(self, question: IsExponential) -> float:
        return MAX_CARRYING_WORK + _GATE_COST * len(question.gates.gates)

    def answer(self, question: IsExponential, budget: float) -> Answer[Agreement]:
        exponent, placement, allowed = question.exponent, question.placement, question.tolerance.angle
        parts = parts_of(question.program)
        pushed = Pushed(parts, question.program.frame.num_qubits)
        rounding = _ROUNDINGS_IN_A_PART * ROUNDING * len(parts)  # What pushing may take for a Clifford.
        low, high = angle_bounds(pushed, exponent, placement, allowed, rounding)
        if low <= allowed < high:
            low = max(low, least_angle(pushed, exponent, placement, allowed + rounding) - rounding)
        least, most = _fidelity_words(high, math.floor), _fidelity_words(low, math.ceil)
        if low > allowed:
            found = Agreement(holds=False, notes=(f"On the worst input the fidelity is at most {most}.",))
        elif high > allowed:
            raise Unfit(
                f"its fidelity on the worst input is at least {least} and at most {most}, and min_fidelity is"
                f" {1 - question.tolerance.infidelity:.10g}"
            )
        elif question.tolerance.checks_phase:
            raise Unfit("commutator bounds show all but the global phase")
        else:
            found = Agreement(holds=True, notes=(f"On every input the fidelity is at least {least}.",))
        return Answer(found, "commutator bounds")


def _compared(question: IsExponential, evolution: GateSequence) -> Answer[Agreement]:
    """Compare the circuit with the exact `evolution`, which is on places and lacks the offset."""
    places, num_inputs = range(len(question.placement.ends)), question.placement.num_inputs
    gates = GateSequence(evolution.gates, evolution.phase - question.offset)
    expected = Process([gates], places[:num_inputs], places, ancillas=places[num_inputs:])
    wants_proof = True if question.wants_proof else None
    return ask(SameProcess(question.process, expected, question.tolerance, wants_proof=wants_proof))


def _fidelity_words(angle: float, rounded: Callable[[float], int]) -> str:
    """Return the fidelity at this angle, `rounded` so that it stays a bound."""
    infidelity = math.sin(min(angle, math.pi / 2)) ** 2
    digits = min(15, 3 - math.floor(math.log10(infidelity))) if infidelity else 0
    return f"{rounded((1 - infidelity) * 10**digits) / 10**digits:.15g}"
