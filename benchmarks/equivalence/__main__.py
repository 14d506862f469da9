"""mqt.bench's algorithms against their transpiled forms, with and without a fault, beside MQT QCEC."""

from qiskit import QuantumCircuit

from benchmarks._runner import Row
from benchmarks.equivalence import peer
from benchmarks.equivalence.cases import cases, circuits, random_for
from benchmarks.equivalence.faults import KINDS, with_fault


def pair(fault: str, case: Row) -> tuple[QuantumCircuit, QuantumCircuit, float]:
    """Return the source, the transpiled circuit with its `fault`, and the size of that."""
    source, compiled = circuits(case)
    if fault == "none":
        return source, compiled, 0.0
    return source, *with_fault(compiled, fault, random_for(case, fault))


def peer_tasks() -> list[Row]:
    """Each algorithm at two levels, without a fault and with one. Levels and kinds of fault rotate."""
    chosen = [case for index, case in enumerate(cases()) if (index // 8 + case["level"]) % 2]
    return [
        {"fault": fault, **case} for index, case in enumerate(chosen) for fault in ("none", KINDS[index % 3])
    ]


def measure_peer(fault: str, **case: object) -> Row:
    source, compiled, _ = pair(fault, case)
    return peer.decide(source, compiled, is_faulty=fault != "none")
