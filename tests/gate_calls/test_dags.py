import copy
import inspect
import linecache
import pickle

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import CZGate, HGate, RZGate, SGate, TGate
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.dagcircuit import DAGCircuit, DAGCircuitError
from qiskit.transpiler import PassManager, TransformationPass
from qiskit.transpiler.passes import BasisTranslator, InverseCancellation

from pytest_qomino._circuits.origins import origins_of
from pytest_qomino._gate_calls import dag_lines
from pytest_qomino._gate_calls.dag_recording import dag_edits
from pytest_qomino._gate_calls.recording import recording


def recorded():
    return recording(lambda file: file if file == __file__ else None)


def tag(mark):
    return linecache.getline(__file__, int(mark.place.rpartition(":")[2])).partition("# ")[2].strip()


def tags(built):
    """Return each gate's name, then the comments of its lines."""
    circuit = dag_to_circuit(built) if isinstance(built, DAGCircuit) else built
    pairs = zip(circuit.data, origins_of(circuit), strict=True)
    return [" ".join([each.name, *map(tag, origin.marks)]) for each, origin in pairs]


def chain():
    circuit = QuantumCircuit(2)
    circuit.x(0)  # first
    circuit.cx(0, 1)  # second
    circuit.x(0)  # third
    return circuit


def every_edit():
    dag = circuit_to_dag(chain())
    first, second, third = dag.op_nodes()
    dag.remove_op_node(first)  # removed
    dag.apply_operation_front(HGate(), dag.qubits[:1])  # front
    dag.substitute_node(third, SGate(), inplace=True)  # substituted
    part = DAGCircuit()
    part.add_qubits(dag.qubits)
    part.apply_operation_back(CZGate(), dag.qubits)  # part
    dag.substitute_node_with_dag(second, part)  # expanded
    dag.compose(part, qubits=[1, 0])  # composed
    block = [dag.apply_operation_back(TGate(), dag.qubits[:1]) for _ in "ab"]  # back
    dag.replace_block_with_op(block, RZGate(1), {dag.qubits[0]: 0})  # merged
    dag.global_phase += 1  # phase
    return dag


def test_each_edit_gives_its_line_and_changes_nothing_else():
    plain = every_edit()
    with recorded():
        dag = every_edit()
        lines = ["h front", "cz part expanded", "s substituted", "cz part composed", "rz merged"]
        assert tags(dag) == tags(copy.deepcopy(dag)) == tags(dag.to_circuit()) == lines
        assert dag == plain == pickle.loads(pickle.dumps(dag))
        assert (dag.metadata, dag.global_phase) == ({}, 1)


def test_removals_are_known_with_their_line():
    with recorded(), dag_edits() as edits:
        every_edit().remove_all_ops_named("cz")  # swept
    assert {tag(edit.mark): [node.name for node in edit.removed] for edit in edits if edit.removed} == {
        "removed": ["x"],
        "substituted": ["x"],
        "expanded": ["cx"],
        "merged": ["t", "t"],
        "swept": ["cz", "cz"],
    }
    assert (edits[-2].method, tag(edits[-2].mark)) == ("global_phase", "phase")


class Rebuild(TransformationPass):
    def run(self, dag):
        new = dag.copy_empty_like()
        for node in dag.topological_op_nodes():
            new.apply_operation_back(node.op, node.qargs, node.cargs)  # copied
        new.apply_operation_back(SGate(), dag.qubits[:1])  # added
        return new


def test_lines_survive_the_projects_passes_and_qiskits():
    from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary

    translate = BasisTranslator(SessionEquivalenceLibrary, ["x", "cx", "p"])
    with recorded():
        kept = ["x first copied", "cx second copied", "x third copied"]
        assert tags(Rebuild()(chain())) == [*kept, "s added"]
        assert tags(PassManager([Rebuild(), InverseCancellation(), translate]).run(chain())) == [*kept, "p"]


def test_a_gate_that_a_layout_moved_never_gets_the_line_of_another():
    with recorded():
        circuit = QuantumCircuit(2)
        circuit.x(0)  # zero
        circuit.x(1)  # one
        placed = transpile(circuit, coupling_map=[[0, 1]], initial_layout=[1, 0], optimization_level=0)
    for each, origin in zip(placed.data, origins_of(placed) or (), strict=False):
        assert list(map(tag, origin.marks)) in ([], [["one", "zero"][placed.find_bit(each.qubits[0]).index]])


def test_lines_inside_control_flow_survive_a_dag():
    with recorded():
        circuit = QuantumCircuit(1, 1)
        with circuit.if_test((0, 1)):  # block
            circuit.x(0)  # inside
        circuit.h(0)  # after
        origins = origins_of(dag_to_circuit(dag=circuit_to_dag(circuit=circuit)))
    assert [tag(origin.marks[0]) for origin in origins] == ["block", "inside", "after"]


def test_qiskit_still_refuses_in_its_own_words():
    with recorded():
        dag = circuit_to_dag(chain())
        with pytest.raises(DAGCircuitError, match="Cannot replace node"):
            dag.substitute_node(dag.op_nodes()[0], CZGate())
        with pytest.raises(TypeError, match="node"):
            dag.remove_op_node()
        assert tags(dag) == ["x first", "cx second", "x third"]


def test_no_dag_is_kept_for_long_and_qiskit_is_put_back():
    before = dict(vars(DAGCircuit)), dag_to_circuit.__code__, inspect.signature(circuit_to_dag)
    with recorded():
        held = circuit_to_dag(chain())
        for _ in range(100):
            circuit_to_dag(chain())
        assert len(dag_lines._table.by_id) < 20
        assert tags(held)[0] == "x first"
        assert list(inspect.signature(circuit_to_dag).parameters) == list(before[2].parameters)
    assert (dict(vars(DAGCircuit)), dag_to_circuit.__code__, inspect.signature(circuit_to_dag)) == before
