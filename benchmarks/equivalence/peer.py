"""MQT QCEC, with each of its checkers given the whole time limit."""

import multiprocessing
import resource
import time
from multiprocessing.connection import Connection

from mqt import qcec
from mqt.core import load
from mqt.qcec.pyqcec import ApplicationScheme, Configuration
from qiskit import AncillaRegister, QuantumCircuit, transpile

from benchmarks._runner import Row

SECONDS = 4
GATES_FOR_A_FURTHER_SECOND = 20_000
MAX_BYTES = 8 * 2**30

_BASIS = ["u", "p", "h", "x", "rx", "ry", "rz", "cx", "cz", "cp", "rxx", "rzz", "swap", "ccx"]
"""QCEC cannot read every gate of Qiskit's library, so it gets the source in these."""

_VERDICTS = {
    "equivalent": "pass",
    "equivalent_up_to_global_phase": "pass",
    "equivalent_up_to_phase": "pass",
    "not_equivalent": "bug",
}


def decide(source: QuantumCircuit, compiled: QuantumCircuit, *, is_faulty: bool) -> Row:
    """Return the first verdict of the checkers that suit the case, which a user would not know."""
    source = transpile(source, basis_gates=_BASIS, optimization_level=0, qubits_initially_zero=False)
    circuits = load(_all_measured(source)), load(_all_measured(compiled))
    limit = SECONDS + compiled.size() // GATES_FOR_A_FURTHER_SECOND
    for checker in ("simulation", "lookahead") if is_faulty else ("zx", "gate cost", "lookahead"):
        answer, seconds = _within(limit, circuits, checker)
        if answer in _VERDICTS:
            return {"outcome": _VERDICTS[answer], "checker": checker, "seconds": seconds, "limit": limit}
    return {"outcome": "undecided", "last answer": answer, "limit": limit}


def _within(limit: int, circuits: tuple, checker: str) -> tuple[str, float]:
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_run, args=(limit, circuits, checker, sender))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return "no answer", limit
    finally:
        child.join()


def _run(limit: int, circuits: tuple, checker: str, sender: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    verify = qcec.verify_compilation if checker == "gate cost" else qcec.verify
    configuration = _configuration(checker)
    configuration.functionality.check_partial_equivalence = (
        checker != "zx" and circuits[1].num_ancilla_qubits > 0
    )
    try:
        answer = verify(*circuits, configuration=configuration).equivalence.name
    except (RuntimeError, ValueError, MemoryError) as error:
        answer = repr(error)
    sender.send((answer, time.process_time()))


def _configuration(checker: str) -> Configuration:
    configuration = Configuration()
    execution = configuration.execution
    execution.parallel = execution.run_construction_checker = False
    execution.run_zx_checker = checker == "zx"
    execution.run_simulation_checker = checker == "simulation"
    execution.run_alternating_checker = checker in ("lookahead", "gate cost")
    if checker == "lookahead":
        configuration.application.alternating_scheme = ApplicationScheme.lookahead
    return configuration


def _all_measured(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return the circuit as QCEC reads it best: qubits first, spares marked, and every qubit measured."""
    starts = ends = list(range(circuit.num_qubits))
    if circuit.layout:
        starts = circuit.layout.initial_index_layout(filter_ancillas=True)
        ends = circuit.layout.final_index_layout()
    gates = [gate for gate in circuit.data if gate.name not in ("measure", "barrier")]
    busy = {circuit.find_bit(qubit).index for gate in gates for qubit in gate.qubits}
    spares = sorted(busy.difference(starts))
    plain = QuantumCircuit(len(starts), len(starts), global_phase=circuit.global_phase)
    if spares:
        plain.add_register(AncillaRegister(len(spares)))
    new = {circuit.qubits[wire]: qubit for wire, qubit in zip(starts + spares, plain.qubits, strict=True)}
    for gate in gates:
        plain.append(gate.operation, [new[qubit] for qubit in gate.qubits], copy=False)
    plain.measure([new[circuit.qubits[wire]] for wire in ends], plain.clbits)
    return plain
