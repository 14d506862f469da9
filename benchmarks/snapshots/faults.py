"""Change one gate so that the behaviour changes. None of Qomino's code says whether it does."""

import random

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import HGate, RYGate, XGate
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.quantum_info import Operator
from qiskit_aer import AerSimulator

_SHOTS = 1000
_CLEAR_GAP = 0.15  # Over six standard errors.


def with_a_fault(circuit: QuantumCircuit, seed: str) -> QuantumCircuit:
    """Return `circuit` with one standard gate dropped, turned further, replaced or reversed."""
    rng, opened = random.Random(seed), _opened(circuit)
    places = [index for index, one in enumerate(opened.data) if one.is_standard_gate() and one.qubits]
    if not places:  # It is one gate that Qiskit defines in no others, and that is not the identity.
        return opened.copy_empty_like()
    for _ in range(200):
        wrong, index = opened.copy(), rng.choice(places)
        old = wrong.data[index]
        if (new := _changed(old, rng)) is None:
            del wrong.data[index]
        else:
            wrong.data[index] = new
        # Between unitaries, another gate makes another circuit. A measurement may hide the change.
        if _differs(old, new) and ("measure" not in opened.count_ops() or _counts_differ(opened, wrong, rng)):
            return wrong
    raise SystemExit(f"No change of one gate shows in {seed}.")


def _opened(circuit: QuantumCircuit) -> QuantumCircuit:
    if circuit.layout is not None:
        return circuit
    dag = circuit_to_dag(circuit)
    while nodes := [n for n in dag.op_nodes() if not n.is_standard_gate() and getattr(n.op, "definition", 0)]:
        for node in nodes:
            dag.substitute_node_with_dag(node, circuit_to_dag(node.op.definition))
    return dag_to_circuit(dag)


def _changed(old: CircuitInstruction, rng: random.Random) -> CircuitInstruction | None:
    if rng.random() < 0.3:
        return None
    if old.params:
        angles = [old.params[0] + rng.choice((0.05, 0.3, 1.5)), *old.params[1:]]
        return old.replace(operation=old.operation.base_class(*angles))
    if len(old.qubits) > 1:
        return old.replace(qubits=old.qubits[::-1])
    return old.replace(operation=rng.choice((HGate(), XGate(), RYGate(0.7))))


def _differs(old: CircuitInstruction, new: CircuitInstruction | None) -> bool:
    """A gate that only lacks a tiny rotation is not used: the comparison forgives that, as transpilers do."""
    matrices = []
    for instruction in old, new:
        alone = QuantumCircuit(list(old.qubits))
        if instruction is not None:
            alone.append(instruction)
        matrices.append(Operator(alone.assign_parameters([0.7] * alone.num_parameters)))
    return not matrices[0].equiv(matrices[1], rtol=0, atol=0.015)


def _counts_differ(circuit: QuantumCircuit, other: QuantumCircuit, rng: random.Random) -> bool:
    start = circuit.copy_empty_like(vars_mode="drop")
    for qubit in start.qubits if rng.random() < 0.5 else ():
        start.u(*(rng.uniform(0, 3) for _ in range(3)), qubit)
    values = {parameter: rng.uniform(0, 3) for parameter in circuit.parameters}
    simulator, shares = AerSimulator(method="matrix_product_state", seed_simulator=0), []
    for one in circuit, other:
        whole = one.assign_parameters(values, strict=False).compose(start, front=True)
        whole = transpile(whole, simulator, optimization_level=0, qubits_initially_zero=False)
        shots = simulator.run(whole, shots=_SHOTS, memory=True).result().get_memory()
        signs = np.array([[bit == "1" for bit in shot if bit != " "] for shot in shots]) * 2.0 - 1
        shares.append(np.append(signs.mean(axis=0), signs.T @ signs / _SHOTS) / 2)
    return bool(np.abs(shares[0] - shares[1]).max() > _CLEAR_GAP)
