"""pytket's circuits. Its angles are in half turns."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

from pytket.circuit import Circuit, ClBitVar, ClExpr, ClRegVar, OpType
from pytket.passes import AutoRebase
from qiskit import QuantumCircuit
from qiskit.circuit import ClassicalRegister, Clbit
from qiskit.circuit.classical import expr

from pytest_qomino._circuits.frameworks import shared
from pytest_qomino._circuits.frameworks.shared import refusal, standard
from pytest_qomino._circuits.program import LOCAL_BITS
from pytest_qomino._circuits.qasm3 import integers, operators
from pytest_qomino._circuits.qasm3.memory import PYTKET_SCRATCH
from pytest_qomino._circuits.qasm3.values import BOOL, Type, Word, cast, is_boolean, stored
from pytest_qomino._circuits.qubit_names import record_key
from pytest_qomino._circuits.size import refuse_past_limit

_SAME = "X Y Z H S Sdg T Tdg SX SXdg Rx Ry Rz U2 CX CY CZ CH CS CSdg CSX CRx CRy CRz SWAP CCX CSWAP"
_STANDARD = {name: name.lower() for name in _SAME.split()} | {
    "noop": "id",
    "U1": "p",
    "U3": "u",
    "CU1": "cp",
    "CU3": "cu3",
    "PhasedX": "r",
    "XXPhase": "rxx",
    "YYPhase": "ryy",
    "ZZPhase": "rzz",
    "ISWAPMax": "iswap",
    "Phase": "global_phase",
    "Measure": "measure",
    "Reset": "reset",
}
_SYMBOLS = {"And": "&", "Or": "|", "Xor": "^", "Eq": "==", "Neq": "!=", "Lt": "<", "Gt": ">", "Leq": "<="}
_SYMBOLS |= {"Geq": ">=", "Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Lsh": "<<", "Rsh": ">>"}


def convert(given: Any, role: str) -> QuantumCircuit:
    """Qubits and bits are in pytket's own order: by the register's name, then by index."""
    result = shared.empty_circuit("pytket", given.qubits, role)
    # Scratch bits go last, so that the others have the indices that they have in a reference.
    order = sorted(given.bits, key=lambda bit: bit.reg_name.startswith(PYTKET_SCRATCH))
    for name, bits in itertools.groupby(order, key=lambda bit: bit.reg_name):
        result.add_register(register := ClassicalRegister(len(list(bits)), name))
        if not name.startswith(PYTKET_SCRATCH):
            record_key(result, name, register)
    if scratch := [bit for one in result.cregs if one.name.startswith(PYTKET_SCRATCH) for bit in one]:
        result.add_register(ClassicalRegister(name=LOCAL_BITS, bits=scratch))
    clbit_of = dict(zip(order, result.clbits, strict=True))
    _Conversion(role).add_all(result, given, [*result.qubits, *map(clbit_of.get, given.bits)])
    return result


class _Conversion:
    def __init__(self, role: str) -> None:
        self._role, self._angle = role, shared.Symbols()
        self._size = 0

    def add_all(self, result: QuantumCircuit, circuit: Any, on: Sequence[Any]) -> None:
        """Add a circuit, or what a box holds, on these qubits and then these clbits."""
        bit_of = dict(zip([*circuit.qubits, *circuit.bits], on, strict=True))
        # pytket's passes turn swaps into a relabelling at the end. We swap first, and relabel the gates, so
        # that a final measurement stays final.
        ends = {start: bit_of[end] for start, end in circuit.implicit_qubit_permutation().items()}
        for start, end in ends.items():
            if bit_of[start] != end:
                other = next(qubit for qubit in ends if bit_of[qubit] == end)
                result.swap(bit_of[start], end)
                bit_of[other], bit_of[start] = bit_of[start], end
        result.global_phase += math.pi * self._angle(circuit.phase)
        for command in circuit.get_commands():
            if any(unit not in bit_of for unit in command.args):
                raise self._lacking(command.op)
            self._add(result, command.op, [bit_of[unit] for unit in command.args])

    def _add(self, result: QuantumCircuit, op: Any, on: list[Any]) -> None:
        self._size = refuse_past_limit(self._size + 1)
        name, qubits = op.type.name, [bit for bit in on if not isinstance(bit, Clbit)]
        if name in _STANDARD:
            angles = [math.pi * self._angle(angle) for angle in op.params]
            result.append(standard(_STANDARD[name], *angles), qubits, on[len(qubits) :])
        elif name == "Barrier":
            if qubits:
                result.barrier(qubits)
        elif name == "Conditional":
            bits = [expr.lift(clbit) for clbit in on[: op.width]]
            terms = [bit if op.value >> place & 1 else expr.logic_not(bit) for place, bit in enumerate(bits)]
            with result.if_test(shared.all_of(terms)):
                self._add(result, op.op, on[op.width :])
        elif name in ("CnX", "CnY", "CnZ", "CnRx", "CnRy", "CnRz"):
            body = QuantumCircuit(1)
            body.append(standard(name[2:].lower(), *[math.pi * self._angle(one) for one in op.params]), [0])
            result.append(
                shared.controlled(body, [1] * (len(on) - 1)) if on[1:] else body.data[0].operation, on
            )
        elif name in ("CircBox", "CustomGate"):
            self.add_all(result, op.get_circuit(), on)
        elif on and not qubits:
            self._add_classical(result, op, on)
        elif len(qubits) < len(on) or name == "Collapse" or not (op.is_gate() or hasattr(op, "get_circuit")):
            raise self._lacking(op)
        else:
            result.append(self._other(op, len(on)), on)

    def _other(self, op: Any, width: int) -> Any:
        alone = Circuit(width).add_gate(op, list(range(width)))

        def parts() -> QuantumCircuit:
            inner = alone.copy() if op.is_gate() else op.get_circuit()
            if op.is_gate():
                AutoRebase({OpType.CX, OpType.Rz, OpType.Rx, OpType.H}).apply(inner)
            body = QuantumCircuit(width)
            self.add_all(body, inner, body.qubits)
            return body

        if not op.is_gate() and op.get_circuit().n_gates_of_type(OpType.Reset):
            return parts().to_instruction()
        matrix = None if op.free_symbols() else alone.get_unitary
        return shared.other_gate(op.type.name, width, matrix, parts, is_built_in=True)

    def _add_classical(self, result: QuantumCircuit, op: Any, clbits: list[Any]) -> None:
        def word(some: Sequence[Any]) -> Any:
            return integers.joined([Word(expr.lift(clbit), BOOL) for clbit in some])

        if op.type == OpType.SetBits:
            targets, value = clbits, integers.joined(list(op.values))
        elif op.type == OpType.CopyBits:
            targets, value = clbits[op.n_inputs :], word(clbits[: op.n_inputs])
        elif op.type == OpType.RangePredicate:
            ends = [(">=", op.lower), ("<=", min(op.upper, 2**op.n_inputs - 1))]
            within = [operators.binary(symbol, word(clbits[:-1]), end) for symbol, end in ends]
            targets, value = clbits[-1:], operators.binary("&&", *within)
        elif op.type == OpType.ClExpr:

            def worked_out(node: Any) -> Any:
                if isinstance(node, ClBitVar):
                    return Word(expr.lift(clbits[op.expr.bit_posn[node.index]]), BOOL)
                if isinstance(node, ClRegVar):
                    return word([clbits[place] for place in op.expr.reg_posn[node.index]])
                if not isinstance(node, ClExpr):
                    return node
                name, parts = node.op.name[3:], [worked_out(part) for part in node.args]
                if name == "Not":
                    return operators.unary("~", parts[0])
                if name not in _SYMBOLS:
                    raise self._lacking(node.op.name)
                if name in ("Add", "Sub", "Mul", "Lsh"):  # In machine words, as on Quantinuum's devices.
                    parts = [cast(part, Type("uint")) for part in parts]
                value = functools.reduce(functools.partial(operators.binary, _SYMBOLS[name]), parts)
                return value if is_boolean(value) else cast(value, Type("uint"))

            targets, value = [clbits[place] for place in op.expr.output_posn], worked_out(op.expr.expr)
        else:
            raise self._lacking(op)
        kind = Type("bit", len(targets))
        register = next((one for one in result.cregs if list(one) == targets), None)
        if register is None:
            result.add_register(
                register := ClassicalRegister(name=f"bits__{len(result.cregs)}", bits=targets)
            )
        result.store(register, stored(value, kind))

    def _lacking(self, op: Any) -> Exception:
        thing = op if isinstance(op, str) else op.type.name
        return refusal(
            self._role, thing, "which Qomino cannot convert from pytket", "Test a part without it."
        )
