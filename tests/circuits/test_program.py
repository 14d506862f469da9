"""A program knows where its instructions came from, and can be cut and edited."""

import re
from pathlib import Path

import pytest
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.circuit import CircuitInstruction, library
from qiskit.quantum_info import Operator

import pytest_qomino
from pytest_qomino._circuits import private
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program, walk
from tests.twins.circuits import build


def read(circuit):
    return read_program(circuit, Binding(), "")


def names(program):
    return [instruction.name for instruction, _ in walk(program.body)]


@pytest.fixture
def program():
    inner = build(1, ("s", 0), ("t", 0)).to_gate()
    outer = build(2, ("cx", 0, 1))
    outer.append(inner, [1])
    outer.name = "outer"
    circuit = build(2, ("h", 0), ("measure", 0, 0), clbits=2)
    circuit.append(outer.to_gate(), [1, 0])
    with circuit.if_test((0, 1)) as otherwise:
        circuit.x(1)
    with otherwise:
        circuit.y(1)
        circuit.append(inner, [1])
    with circuit.for_loop(range(2)):
        circuit.z(0)
    circuit.measure(1, 1)
    return read(circuit)


def test_every_path_leads_to_the_instruction_in_the_source(program):
    for _, lowered in program.block.located():
        circuit = program.source
        for index, (parent, block) in zip(lowered.path[:-1], lowered.parents, strict=True):
            operation = circuit.data[index].operation
            assert operation.name == parent.name
            circuit = operation.definition or operation.blocks[block]
        assert circuit.data[lowered.path[-1]].name == lowered.instruction.name
    paths = [lowered.path for _, lowered in program.block.located() if lowered.instruction.name in "tz"]
    assert paths == [(2, 1, 1), (3, 1, 1), (4, 0), (4, 0)]


def test_the_path_of_gates_that_we_work_out_ends_at_their_operation():
    circuit = build(2, ("x", 0), ("prepare_state", [0.6, 0, 0, 0.8]))
    circuit.append(library.SGate().control(1, annotated=True), [0, 1])
    assert {lowered.path for lowered in read(circuit).block.instructions} == {(0,), (1,), (2,)}


def test_an_edited_program_has_its_own_final_measurements(program):
    def part(start, stop):
        indices = range(len(program.block.instructions))
        return program.edited({(index,): [] for index in indices if index not in indices[start:stop]})

    assert (names(part(0, 2)), part(0, 2).final_measurements) == (["h"], {0: 0})
    assert (names(part(-3, None)), part(-3, None).written) == (["z", "z"], {1})
    assert program.final_measurements == {1: 1}


def test_instructions_are_dropped_replaced_and_inserted_also_in_blocks(program):
    before, qubits = names(program), program.frame.qubits
    position = {lowered.instruction.name: place for place, lowered in program.block.located()}
    old = program.block.instructions[0].instruction
    edited = program.edited(
        {
            position["h"]: [CircuitInstruction(library.SXGate(), qubits[:1]), old],
            position["cx"]: [],
            position["y"]: [CircuitInstruction(build(2, ("cz", 0, 1)).to_gate(), qubits)],
        }
    )
    assert names(edited) == ["sx", "h", "measure", "s", "t", "if_else", "x", "cz", "s", "t", "z", "z"]
    assert {one.name: wires for one, wires in walk(edited.body)}["cz"] == (0, 1)
    assert [one.path for _, one in edited.block.located() if one.instruction.name == "cz"] == [(3, 0)]
    assert names(program) == before


def test_an_edit_keeps_every_global_phase():
    circuit, other = build(1, ("x", 0), ("h", 0)), build(1, ("y", 0))
    circuit.global_phase, other.global_phase = 0.3, 0.4
    edited = read(circuit).edited({(0,): [CircuitInstruction(other.to_gate(), circuit.qubits)]})
    expected = build(1, ("y", 0), ("h", 0))
    expected.global_phase = 0.7
    assert Operator(edited.body) == Operator(expected)


def test_qiskits_private_attributes_are_where_we_expect_them():
    circuit, gate = QuantumCircuit(2), library.QFTGate(2)
    private.append(circuit, CircuitInstruction(gate, circuit.qubits))
    assert circuit.count_ops() == {"qft": 1}
    assert private.built_definition(gate) is None
    assert gate.definition is private.built_definition(gate)
    turn = CircuitInstruction(library.RXGate(0.5), circuit.qubits[:1])
    assert private.without_object(turn, library.RXGate) == turn
    prepare = library.StatePreparation([0, 1])
    assert [private.is_inverted(prepare), private.is_inverted(prepare.inverse())] == [False, True]
    assert private.is_from_transpiler(transpile(QuantumCircuit(2), coupling_map=[[0, 1]]).layout)
    assert not private.is_from_transpiler(qasm3.loads("reset $0;").layout)


def test_one_module_touches_them():
    pattern = re.compile(r"""(?<!self)(\.|")_(append|definition|directive|inverse|input_qubit_count)\b""")
    files = Path(pytest_qomino.__file__).parent.rglob("*.py")
    assert [file.name for file in files if pattern.search(file.read_text("utf-8"))] == ["private.py"]
