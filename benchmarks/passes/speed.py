"""Time `Transpiles` on a preset manager, beside what users write without it.

    python -m benchmarks.passes.speed

That is to run the manager and compare `Operator`s. The slip is a pass that drops one `sx`.
"""

from qiskit import QuantumCircuit
from qiskit.circuit.library import quantum_volume
from qiskit.dagcircuit import DAGCircuit
from qiskit.quantum_info import Operator
from qiskit.transpiler import CouplingMap, PassManager, TransformationPass, generate_preset_pass_manager

from benchmarks._runner import cpu_seconds
from pytest_qomino import Transpiles, check

MAX_OPERATOR_QUBITS = 10


class DropLastSx(TransformationPass):
    def run(self, dag: DAGCircuit) -> DAGCircuit:
        for node in dag.named_nodes("sx")[-1:]:
            dag.remove_op_node(node)
        return dag


def measure(width: int) -> str:
    circuit: QuantumCircuit = quantum_volume(width, 4, seed=width).decompose()
    manager = generate_preset_pass_manager(
        2, basis_gates=["rz", "sx", "cz"], coupling_map=CouplingMap.from_line(width), seed_transpiler=0
    )
    ours, verdict = cpu_seconds(lambda: check(manager, Transpiles(circuit)))
    text = f"{width} qubits, {len(manager.run(circuit).data):,} gates: {verdict.outcome} in {ours:.3f} s"
    if width <= MAX_OPERATOR_QUBITS:
        theirs, _ = cpu_seconds(lambda: Operator.from_circuit(manager.run(circuit)).equiv(Operator(circuit)))
        text += f", Operator {theirs:.3f} s ({theirs / ours:.1f} times as long)"
    manager.post_translation = PassManager([DropLastSx()])
    failing, verdict = cpu_seconds(lambda: check(manager, Transpiles(circuit)))
    size = sum("small." in line for line in verdict.diagnosis)
    return f"{text}. With the slip, {failing:.2f} s and {size} left: {verdict.reason}"


def main() -> None:
    measure(3)  # It pays for the imports.
    for width in (4, 7, 10, 16, 50):
        print(measure(width), flush=True)


if __name__ == "__main__":
    main()
