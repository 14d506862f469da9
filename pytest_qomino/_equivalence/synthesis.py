"""A circuit with its library gates built as the transpiler builds them, rather than by their definitions.

The transpiler picks a method by the qubits that it can borrow, so the two may share no gate.
What Qiskit builds is proved right first, or a fault in its synthesis would be on both sides and cancel.
"""

import itertools
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Operation, Qubit
from qiskit.circuit.library import FullAdderGate, HalfAdderGate, ModularAdderGate  # type: ignore[attr-defined]
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.transpiler.passes import HighLevelSynthesis

from pytest_qomino._circuits.blocks import Block, Lowered
from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._circuits.lowering import Lowering, _Scope
from pytest_qomino._circuits.private import built_definition
from pytest_qomino._circuits.program import IDLING
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.steps import GateSequence, as_one_sequence, steps_of

ADDERS = (FullAdderGate, HalfAdderGate, ModularAdderGate)
"""Their two forms are one unitary. Those of `MultiplierGate` agree only where its result starts as 0."""

_BASIS = sorted({*STANDARD, "unitary", "barrier"} - {"mcx"})
_FENCE = "qomino synthesis"


class _KeepingAdders(Lowering):
    def _expanded(self, head: Lowered, scope: _Scope) -> Block:
        operation = head.instruction.operation
        if type(operation) in ADDERS:
            plain, own = type(operation)(operation.num_state_qubits), built_definition(operation)
            if own is None or own == plain.definition:
                return Block([head._replace(instruction=head.instruction.replace(operation=plain))])
        return super()._expanded(head, scope)


class Proof(NamedTuple):
    """The global `phase` that some gates add, if they are right on every input; or that they are wrong.

    With neither, it is not known.
    """

    phase: float | None = None
    is_wrong: bool = False


Prover = Callable[[Operation, GateSequence, int, Collection[int]], Proof]
"""Takes a library gate, the gates built for it, their number of wires, and the borrowed wires that are 0."""


class Synthesis(NamedTuple):
    """The `circuit`, which is None if no gate was proved, and the gates that Qiskit builds `wrongly`."""

    circuit: QuantumCircuit | None = None
    wrongly: tuple[str, ...] = ()


def synthesized(circuit: QuantumCircuit, prove: Prover, *, from_zeros: bool) -> Synthesis:
    """Synthesize the adders and MCX gates of a bound circuit. One that is not proved stays as it is.

    `from_zeros` lets them borrow qubits that are still 0. All else is lowered first, since the transpiler
    would take a gate for what its name says.
    """
    lowered = _lowered(circuit)
    # The MCX gates in an adder borrow qubits from all over it. No diagram follows both steps at once.
    adders = _with_builds(lowered, prove, from_zeros=from_zeros, keeps_mcx=True)
    rest = _with_builds(adders.circuit or lowered, prove, from_zeros=from_zeros, keeps_mcx=False)
    return Synthesis(rest.circuit or adders.circuit, tuple(dict.fromkeys(adders.wrongly + rest.wrongly)))


def _with_builds(circuit: QuantumCircuit, prove: Prover, *, from_zeros: bool, keeps_mcx: bool) -> Synthesis:
    """With `keeps_mcx`, only adders that are built from MCX gates are replaced, and by those."""
    is_wanted = _is_adder if keeps_mcx else _is_built
    if not any(map(is_wanted, circuit.data)):
        return Synthesis()
    result, has_changed = circuit.copy_empty_like(), False
    zeros = set(circuit.qubits if from_zeros else ())
    builds = iter(_builds(circuit, is_wanted, from_zeros=from_zeros, keeps_mcx=keeps_mcx))
    proofs: dict[Hashable, Proof] = {}
    wrongly = []
    for index, instruction in enumerate(circuit.data):
        parts = [instruction]
        built = next(builds) if is_wanted(instruction) else None
        if built is not None and (not keeps_mcx or any(part.name == "mcx" for part in built)):
            progress(index, len(circuit.data), "of the reference's gates synthesized")
            phase, is_wrong = _proved(instruction, built, zeros, prove, proofs)
            if is_wrong:
                wrongly.append(f"{instruction.name} on {len(instruction.qubits)} qubits")
            elif phase is not None:
                result.global_phase -= phase
                parts, has_changed = built, True
        for part in parts:
            result.append(part, copy=False)
        if instruction.name == "reset":
            zeros.update(instruction.qubits)
        elif instruction.name not in (*IDLING, "id"):
            zeros.difference_update(instruction.qubits)
    return Synthesis(result if has_changed else None, tuple(wrongly))


class Builds(NamedTuple):
    """A circuit's instructions in the transpiler's order, each as the gates that it makes of them."""

    frame: QuantumCircuit
    written: list[list[CircuitInstruction]]
    from_zeros: list[list[CircuitInstruction]]
    from_any_input: list[list[CircuitInstruction]]

    def joined(self, parts: Iterable[list[CircuitInstruction]]) -> QuantumCircuit:
        """Return these gates as a circuit."""
        circuit = self.frame.copy_empty_like()
        for instruction in itertools.chain.from_iterable(parts):
            circuit.append(instruction, copy=False)
        return circuit


def builds_of(circuit: QuantumCircuit) -> Builds:
    """Synthesize a bound circuit twice: taking its qubits to start in 0, and not."""
    ordered = dag_to_circuit(circuit_to_dag(circuit))

    def is_composite(instruction: CircuitInstruction) -> bool:
        return instruction.name == "mcx" or not (instruction.is_standard_gate() or instruction.name in _BASIS)

    def parts(*, from_zeros: bool) -> list[list[CircuitInstruction]]:
        builds = iter(_builds(ordered, is_composite, from_zeros=from_zeros))
        return [next(builds) if is_composite(one) else [one] for one in ordered.data]

    return Builds(ordered, [[one] for one in ordered.data], parts(from_zeros=True), parts(from_zeros=False))


def _lowered(circuit: QuantumCircuit) -> QuantumCircuit:
    """Lower all but adders and MCX gates, in the transpiler's order, which decides what is still 0."""
    lowering = _KeepingAdders(circuit)
    return dag_to_circuit(circuit_to_dag(lowering.whole(circuit).circuit(lowering.frame)))


def _is_built(instruction: CircuitInstruction) -> bool:
    return instruction.name == "mcx" or _is_adder(instruction)


def _is_adder(instruction: CircuitInstruction) -> bool:
    return not instruction.is_standard_gate() and type(instruction.operation) in ADDERS


def _builds(
    circuit: QuantumCircuit,
    is_wanted: Callable[[CircuitInstruction], bool],
    *,
    from_zeros: bool,
    keeps_mcx: bool = False,
) -> list[list[CircuitInstruction]]:
    """Return the gates that Qiskit makes of each wanted instruction. Barriers keep them from the rest."""
    fenced = circuit.copy_empty_like()
    for instruction in circuit.data:
        if is_fenced := is_wanted(instruction):
            fenced.barrier(label=_FENCE)
        fenced.append(instruction, copy=False)
        if is_fenced:
            fenced.barrier(label=_FENCE)
    stretches: list[list[CircuitInstruction]] = [[]]
    basis = [*_BASIS, "mcx"] if keeps_mcx else _BASIS
    dag = HighLevelSynthesis(basis_gates=basis, qubits_initially_zero=from_zeros).run(circuit_to_dag(fenced))
    # Keep the order in which they were made: MCX gates that commute may yet borrow the same qubits.
    places = {node: f"{place:09}" for place, node in enumerate(dag.op_nodes())}
    for node in dag.topological_op_nodes(key=lambda node: places.get(node, "")):
        if node.label == _FENCE:
            stretches.append([])
        else:
            stretches[-1].append(CircuitInstruction(node.op, node.qargs, node.cargs))
    return stretches[1::2]


def _proved(
    whole: CircuitInstruction,
    built: list[CircuitInstruction],
    zeros: set[Qubit],
    prove: Prover,
    known: dict[Hashable, Proof],
) -> Proof:
    if not all(part.is_standard_gate() or part.name == "mcx" for part in built):
        return Proof()
    qubits = list(dict.fromkeys([*whole.qubits, *(qubit for part in built for qubit in part.qubits)]))
    wire_of = {qubit: wire for wire, qubit in enumerate(qubits)}
    clean = tuple([wire_of[qubit] for qubit in qubits[len(whole.qubits) :] if qubit in zeros])
    parts = tuple([(part.name, *part.params, *map(wire_of.get, part.qubits)) for part in built])
    if (key := (whole.name, len(whole.qubits), clean, parts)) not in known:
        gates = as_one_sequence(steps_of(QuantumCircuit.from_instructions(built, qubits=qubits)))
        known[key] = prove(whole.operation, gates, len(qubits), clean) if gates else Proof()
    return known[key]
