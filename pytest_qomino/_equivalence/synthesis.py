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
    if not any(map(_is_built, lowered.data)):
        return Synthesis()
    result, has_changed = lowered.copy_empty_like(), False
    zeros = set(lowered.qubits if from_zeros else ())
    builds = iter(_builds(lowered, _is_built, from_zeros=from_zeros))
    proofs: dict[Hashable, Proof] = {}
    wrongly = []
    for index, instruction in enumerate(lowered.data):
        parts = [instruction]
        if _is_built(instruction):
            progress(index, len(lowered.data), "of the reference's gates synthesized")
            phase, is_wrong = _proved(instruction, built := next(builds), zeros, prove, proofs)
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
    if instruction.is_standard_gate():
        return instruction.name == "mcx"
    return instruction.name == "mcx" or type(instruction.operation) in ADDERS


def _builds(
    circuit: QuantumCircuit, is_wanted: Callable[[CircuitInstruction], bool], *, from_zeros: bool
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
    for instruction in HighLevelSynthesis(basis_gates=_BASIS, qubits_initially_zero=from_zeros)(fenced).data:
        if instruction.label == _FENCE:
            stretches.append([])
        else:
            stretches[-1].append(instruction)
    return stretches[1::2]


def _proved(
    whole: CircuitInstruction,
    built: list[CircuitInstruction],
    zeros: set[Qubit],
    prove: Prover,
    known: dict[Hashable, Proof],
) -> Proof:
    if not all(part.is_standard_gate() for part in built):
        return Proof()
    qubits = list(dict.fromkeys([*whole.qubits, *(qubit for part in built for qubit in part.qubits)]))
    wire_of = {qubit: wire for wire, qubit in enumerate(qubits)}
    clean = tuple([wire_of[qubit] for qubit in qubits[len(whole.qubits) :] if qubit in zeros])
    parts = tuple([(part.name, *part.params, *map(wire_of.get, part.qubits)) for part in built])
    if (key := (whole.name, len(whole.qubits), clean, parts)) not in known:
        gates = as_one_sequence(steps_of(QuantumCircuit.from_instructions(built, qubits=qubits)))
        known[key] = prove(whole.operation, gates, len(qubits), clean) if gates else Proof()
    return known[key]
