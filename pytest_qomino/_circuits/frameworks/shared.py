"""What every conversion needs: gates that Qiskit lacks, symbols, and conditions."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ControlModifier, Gate, Parameter
from qiskit.circuit.classical import expr
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Operator, Statevector

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.made_gates import annotated, defined
from pytest_qomino._circuits.qubit_names import QUBIT_NAMES
from pytest_qomino._circuits.size import refuse_too_wide
from pytest_qomino._core.errors import LimitError, UsageError, is_whole
from pytest_qomino._core.limits import MAX_CONDITION_BITS, MAX_CONVERTED_MATRIX_QUBITS

_FUNCTIONS = {name: name for name in ("sin", "cos", "tan", "exp", "log")} | {"Abs": "abs"}
_FUNCTIONS |= {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan")}


def empty_circuit(framework: str, names: Sequence[object], role: str) -> QuantumCircuit:
    refuse_too_wide(len(names), role)
    return QuantumCircuit(len(names), metadata={QUBIT_NAMES: [framework, *map(str, names)]})


def lone_order(wires: Sequence[Any], role: str, gate: Any) -> list[Any]:
    """Return the wires of a lone gate, that of qubit 0 first. Wires 0, 1, 2... keep their numbers."""
    numbers = [getattr(wire, "x", wire) for wire in wires]
    if all(map(is_whole, numbers)) and numbers != sorted(numbers):
        if max(numbers) >= len(numbers):
            raise UsageError(
                f"{role} is the lone gate {str(gate)[:120]}, whose qubits could count in the order written or"
                " by their numbers. Put it in a circuit, or write it on qubits from 0 and place it with"
                " qubits=."
            )
        return sorted(wires)
    return list(wires)


def standard(name: str, *angles: Any) -> Any:
    return STANDARD[name].base_class(*angles)


def refusal(role: str, thing: object, cause: str, way_out: str) -> UsageError:
    return UsageError(f"{role} holds {str(thing)[:120]}, {cause}. {way_out}")


def qudit_refusal(role: str, thing: object, levels: int) -> UsageError:
    cause = f"which is for a qudit of {levels} levels"
    return refusal(role, thing, cause, "Qomino tests qubits alone: encode each qudit in qubits.")


def noise_refusal(role: str, thing: object) -> UsageError:
    return refusal(role, thing, "which is no unitary gate", "Leave it out, and give noise in backend=.")


def as_gate(name: str, body: QuantumCircuit) -> Gate:
    return defined(name, body.parameters, body)


def controlled(body: QuantumCircuit, values: Sequence[Any]) -> Any:
    """Return `body` as a gate with a control in front for each value."""
    state = sum(bool(value) << place for place, value in enumerate(values))
    is_x = [(one.is_standard_gate(), one.name) for one in body.data] == [(True, "x")]
    if is_x and body.num_qubits == 1 and body.global_phase == 0:
        return standard("x").control(len(values), ctrl_state=state, annotated=False)
    return annotated(as_gate("controlled", body), ControlModifier(len(values), state))


def other_gate(
    name: str,
    width: int,
    matrix: Callable[[], Any] | None,
    parts: Callable[[], QuantumCircuit | None],
    *,
    is_built_in: bool,
) -> Gate | None:
    """Return a gate that Qiskit lacks, or None if it has neither a matrix nor parts.

    Its framework's simulator goes by the `matrix`, whose first qubit is the leftmost. A device needs the
    `parts`, but those may lose the global phase or be an approximation. So they must show that they agree.
    Where the matrix is too large, only a gate that `is_built_in` is believed, since the tests compare those.
    """
    if matrix is not None and not width:
        return standard("global_phase", float(np.angle(np.ravel(matrix())[0])))
    body = None if matrix is not None and width == 1 else parts()
    if matrix is None or (body is not None and width > MAX_CONVERTED_MATRIX_QUBITS and is_built_in):
        return None if body is None else as_gate(name, body)
    if width > MAX_CONVERTED_MATRIX_QUBITS:
        cause = (
            "is known only by its matrix" if body is None else "has a matrix that may differ from its gates"
        )
        raise LimitError(
            f"The gate {name!r} {cause}, on {width} qubits; the limit for a matrix is"
            f" {MAX_CONVERTED_MATRIX_QUBITS}."
            " Give its gates instead."
        )
    wanted = Operator(np.asarray(matrix(), dtype=complex)).reverse_qargs().data
    if body is not None and (phase := lacking_phase(body, wanted)) is not None:
        body.global_phase += phase
        return as_gate(name, body)
    return UnitaryGate(wanted, label=name, check_input=False)  # Lowering checks it.


def lacking_phase(body: QuantumCircuit, matrix: np.ndarray) -> float | None:
    """Return the global phase that makes `body` equal to `matrix`, if any. A random input shows it."""
    vector = np.exp(1j * np.random.default_rng(0).uniform(0, 2 * np.pi, len(matrix)))
    wanted = matrix @ vector  # First, since Qiskit 2.3 writes a circuit's global phase into the vector.
    found = Statevector(vector).evolve(lower(body)).data
    phase = float(np.angle(np.vdot(found, wanted)))
    return phase if np.allclose(found * np.exp(1j * phase), wanted, rtol=0, atol=1e-11) else None


class Symbols:
    """SymPy's expressions as Qiskit's, with one `Parameter` for each name."""

    def __init__(self) -> None:
        self.named = functools.cache(Parameter)

    def __call__(self, value: Any) -> Any:
        if not getattr(value, "free_symbols", None):
            return float(value)
        if value.is_Symbol:
            return self.named(value.name)
        kind, parts = type(value).__name__, [self(part) for part in value.args]
        if kind in _FUNCTIONS:
            return getattr(parts[0], _FUNCTIONS[kind])()
        if kind not in ("Add", "Mul", "Pow"):
            raise UsageError(
                f"The angle {value} uses {kind}, which Qiskit lacks. Give its symbols values first."
            )
        return functools.reduce(getattr(operator, kind.lower()), parts)


def condition_of(clbits: Sequence[Any], holds: Callable[[list[int]], Any]) -> expr.Expr:
    """Return a framework's condition as Qiskit's, by asking it about every value of its bits."""
    if len(clbits) > MAX_CONDITION_BITS:
        raise LimitError(
            f"A condition reads {len(clbits)} measured bits; the limit is {MAX_CONDITION_BITS}. Split it."
        )

    def given(first: list[int]) -> Any:
        if len(first) == len(clbits):
            return bool(holds(first))
        bit, if_0, if_1 = expr.lift(clbits[len(first)]), given([*first, 0]), given([*first, 1])
        if type(if_0) is type(if_1) and if_0 == if_1:
            return if_0
        cases = [(expr.logic_not(bit), if_0), (bit, if_1)]
        terms = [
            literal if rest is True else expr.logic_and(literal, rest)
            for literal, rest in cases
            if rest is not False
        ]
        return functools.reduce(expr.logic_or, terms)

    return expr.lift(given([]))


def all_of(conditions: Iterable[Any]) -> Any:
    """Return the conjunction. One bit alone is a pair, which more devices and passes take."""
    whole = functools.reduce(expr.logic_and, conditions)
    return (whole.var, True) if isinstance(whole, expr.Var) else whole
