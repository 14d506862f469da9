"""Prove two wide dynamic circuits alike by deferring their measurements, which leaves gates to cancel.

A measurement becomes a CX onto a fresh wire, and a branch a gate under the control of such wires. If the two
results are equal, so are the circuits. If they are not, nothing follows.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.classical import Memory, chosen_block
from pytest_qomino._circuits.program import IDLING, Program, read_program
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._equivalence.problem import Side
from pytest_qomino._exact.dense import matrix_of
from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._exact.steps import as_one_sequence, steps_of

MAX_BRANCH_WIRES = 7  # The qubits of one `if` or `switch`, and the clbits that it reads.


def deferred_distance(program: Program, reference: Program, allowed: float) -> float:
    """Return a bound on the angle between the outputs, before the final measurements, or raise `Unfit`."""
    (own, own_records), (due, due_records) = _deferred(program), _deferred(reference)
    if own_records.keys() != due_records.keys():
        raise Unfit("they do not measure and reset alike")
    records, others = list(own_records.values()), [due_records[key] for key in own_records]
    gates = as_one_sequence(steps_of(due))
    assert gates is not None
    whole = read_program(own, Binding(), "The circuit")
    whole = replace(whole, inputs=(*program.inputs, *records), outputs=(*program.outputs, *records))
    side = Side(gates, [*reference.inputs, *others], [*reference.outputs, *others])
    zeros = range(program.num_qubits, whole.num_qubits)
    return Cancellation(whole, side, allowed, ends=whole.outputs, zeros=zeros).in_full.upper


def _deferred(program: Program) -> tuple[QuantumCircuit, dict[Hashable, int]]:
    """Return the gates, and the fresh wire of each reset and of each time that a clbit is written."""
    body, names = program.body, program.body.count_ops()
    if body.num_vars:
        raise Unfit("it has variables")
    circuit = QuantumCircuit(body.num_qubits + names.get("measure", 0) + names.get("reset", 0))
    records: dict[Hashable, int] = {}
    latest: dict[int, int] = {}
    times: Counter[int | None] = Counter()
    for one in body.data:
        wires, clbits = ([body.find_bit(bit).index for bit in bits] for bits in (one.qubits, one.clbits))
        if one.name in ("measure", "reset"):
            clbit = clbits[0] if clbits else None
            times[clbit] += 1
            records[clbit, times[clbit]] = record = body.num_qubits + len(records)
            circuit.cx(wires[0], record)
            if clbit is None:
                circuit.cx(record, wires[0])
            else:
                latest[clbit] = record
        elif one.name in ("if_else", "switch_case"):
            read = [clbit for clbit in clbits if clbit in latest]
            if len(wires) + len(read) > MAX_BRANCH_WIRES:
                raise Unfit(f"a branch has over {MAX_BRANCH_WIRES} qubits and clbits")
            size = 2 ** len(wires)
            matrix = np.eye(size << len(read), dtype=complex)
            for value in range(2 ** len(read)):
                memory = Memory(sum((value >> place & 1) << clbit for place, clbit in enumerate(read)))
                index = chosen_block(one.operation, memory, {bit: i for i, bit in enumerate(body.clbits)})
                if index is not None:
                    if (gates := as_one_sequence(steps_of(one.operation.blocks[index]))) is None:
                        raise Unfit("a branch holds more than gates")
                    rows = slice(value * size, (value + 1) * size)
                    matrix[rows, rows] = matrix_of(gates, range(len(wires)))
            if wires:
                circuit.append(UnitaryGate(matrix, check_input=False), [*wires, *map(latest.get, read)])
        elif one.is_standard_gate() or one.name in ("unitary", "mcx"):
            circuit.append(one.operation, wires)
        elif one.name not in IDLING:
            raise Unfit(f"it holds a {one.name}")
    return circuit, records
