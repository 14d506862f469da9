"""Compare circuits that hold gates with no definition. A verdict holds whatever those gates do.

1. Where all of them lie in a start or an end that the two share, the rest decides.
2. Else each is cut out: its input leaves on new qubits, and its output comes in on them. If the two are equal
   with these holes, they are equal with anything in them. If not, nothing is known.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Qubit

from pytest_qomino._assertions.assertion import ABOUT_SHOTS, Assertion
from pytest_qomino._assertions.case import Case
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.blocks import Block, Lowered
from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._circuits.operations import declare_like, is_opaque, opaque_name
from pytest_qomino._circuits.private import set_layout
from pytest_qomino._circuits.program import IDLING, Program, read_program
from pytest_qomino._circuits.text.writing import SAME_SHARE
from pytest_qomino._core.errors import LimitError
from pytest_qomino._oracles.result import Result

# What fills a hole can enlarge a slight difference, so the comparison with holes allows almost none.
_STRICT_ANGLE = 1e-5


class _Identity(NamedTuple):
    """What makes a gate itself."""

    name: str
    num_qubits: int
    angles: tuple[float, ...]

    def __str__(self) -> str:
        return repr(self.name) + (f"({', '.join(map(repr, self.angles))})" if self.angles else "")


class _Step(NamedTuple):
    """An instruction outside control flow. `gate` is None for what is no gate, or is a matrix."""

    lowered: Lowered
    wires: tuple[int, ...]
    gate: _Identity | None


class _Identities:
    """Tells the gates of two programs apart. Angles that differ only by rounding count as one."""

    def __init__(self, *programs: Program) -> None:
        gates = [one for program in programs for _, one in program.block.located() if _is_named_gate(one)]
        self._rounded: dict[float, float] = {}
        last = math.nan
        for angle in sorted({float(angle) for one in gates for angle in one.instruction.params}):
            last = self._rounded[angle] = last if math.isclose(angle, last, rel_tol=SAME_SHARE) else angle

    def of(self, lowered: Lowered) -> _Identity:
        instruction = lowered.instruction
        angles = tuple(self._rounded[float(angle)] for angle in instruction.params)
        name = opaque_name(instruction.operation) if _is_opaque(lowered) else instruction.name
        return _Identity(name, len(instruction.qubits), angles)

    def opaque_in(self, program: Program) -> Counter[_Identity]:
        return Counter(self.of(one) for _, one in program.block.located() if _is_opaque(one))

    def steps_of(self, program: Program) -> list[_Step]:
        wire_of = {qubit: wire for wire, qubit in enumerate(program.frame.qubits)}
        return [
            _Step(
                one,
                wires=tuple(wire_of[qubit] for qubit in one.instruction.qubits),
                gate=self.of(one) if _is_named_gate(one) else None,
            )
            for one in program.block.instructions
            if one.instruction.name not in IDLING
        ]


class OpaqueAssertion(Assertion):
    """What is expected is the reference, and the class that compares circuits without such gates."""

    idle_settings = ABOUT_SHOTS

    def read(self, expected: tuple[Program, type[Assertion]]) -> None:
        self._reference, self._comparison = expected

    def place(self) -> None:
        self._identities = _Identities(self.case.program, self._reference)

    def exact(self) -> Result:
        program, reference = self.case.program, self._reference
        names = " and ".join(sorted({repr(gate.name) for gate in (*program.opaque, *reference.opaque)}))
        if self._has_only_shared_ones():
            result = self._compared(_without_opaque(program), _without_opaque(reference), self.case)
            if result.passed:
                return result
            # Its input and its hints are about the circuits without those gates.
            return replace(result, reason=f"the two circuits differ, whatever {names} may do.", explain=tuple)
        own, wanted = self._identities.opaque_in(program), self._identities.opaque_in(reference)
        if own != wanted:
            gate = min((own - wanted) + (wanted - own))
            cause = f"the circuit has {own[gate]} of the gate {gate}, in place of {wanted[gate]}"
        elif (proof := self._with_holes()) is not None:
            return proof
        else:
            cause = f"the two circuits could not be matched around {names}"
        return Result(
            "inconclusive",
            f"{cause}. With no definition, it is not known whether that changes what the circuit does.",
        )

    def _compared(self, circuit: QuantumCircuit, reference: QuantumCircuit, case: Case) -> Result:
        program = read_program(circuit, Binding(), "The circuit")
        return self._comparison(reference, replace(case, program=program, binding=Binding())).exact()

    def _has_only_shared_ones(self) -> bool:
        """A unitary before or after both changes no distance, as long as every input and output counts."""
        case, sides = self.case, (self.case.program, self._reference)
        if case.initial is not None or case.qubits is not None or sides[0].num_qubits != sides[1].num_qubits:
            return False
        own, other = map(self._identities.steps_of, sides)
        own, other = _past_shared(own, other, *(side.inputs for side in sides))
        own, other = _past_shared(own[::-1], other[::-1], *(side.outputs for side in sides))
        rest = Block([step.lowered for step in (*own, *other)])
        return not any(_is_opaque(lowered) for _, lowered in rest.located())

    def _with_holes(self) -> Result | None:
        """Return a pass, if that proves one. What holds on every input holds on `initial` too."""
        case, settings, width = self.case, self.settings, self.case.program.num_qubits
        circuit, reference = _cut(case.program, self._identities), _cut(self._reference, self._identities)
        if circuit is None or reference is None:
            return None
        holes = range(width, width + circuit.num_qubits - case.program.frame.num_qubits)
        strict = settings._replace(
            min_fidelity=max(settings.min_fidelity, math.cos(_STRICT_ANGLE) ** 2),
            is_min_fidelity_given=True,
            atol=settings.atol and min(settings.atol, _STRICT_ANGLE),
        )
        cut = replace(case, initial=None, qubits=case.qubits and (*case.qubits, *holes), settings=strict)
        try:
            result = self._compared(circuit, reference, cut)
        except LimitError:
            return None
        if not result.passed:
            return None
        reason = "the two circuits do the same, whatever their gates with no definition may do."
        return replace(result, reason=reason, fidelity=None, notes=())


def _is_opaque(lowered: Lowered) -> bool:
    return not lowered.instruction.is_standard_gate() and is_opaque(lowered.instruction.operation)


def _is_named_gate(lowered: Lowered) -> bool:
    """Tell a gate of which the name, the width and the angles say all."""
    return lowered.instruction.is_standard_gate() or lowered.instruction.name == "mcx" or _is_opaque(lowered)


def _past_shared(
    own: Sequence[_Step], other: Sequence[_Step], own_wires: Sequence[int], other_wires: Sequence[int]
) -> tuple[list[_Step], list[_Step]]:
    """Return both without the gates that they start with alike. Their wires pair off in order."""
    waiting: dict[int, deque[int]] = defaultdict(deque)
    for index, step in enumerate(other):
        for wire in step.wires:
            waiting[wire].append(index)
    partner, rest, shared = dict(zip(own_wires, other_wires, strict=True)), [], set()
    for step in own:
        wires = tuple(partner.get(wire, -1) for wire in step.wires)
        firsts = {waiting[wire][0] if waiting[wire] else -1 for wire in wires}
        first = firsts.pop() if len(firsts) == 1 else -1
        if first >= 0 and step.gate and (other[first].gate, other[first].wires) == (step.gate, wires):
            shared.add(first)
            for wire in wires:
                waiting[wire].popleft()
        else:
            rest.append(step)
            for wire in step.wires:
                partner.pop(wire, None)
    return rest, [step for index, step in enumerate(other) if index not in shared]


def _without_opaque(program: Program) -> QuantumCircuit:
    """Each leaves identities behind, so that a measurement before it does not become a final one."""
    rest = []
    for lowered in program.block.instructions:
        if _is_opaque(lowered):
            idle = (CircuitInstruction(STANDARD["id"], [qubit]) for qubit in lowered.instruction.qubits)
            rest += [lowered._replace(instruction=instruction) for instruction in idle]
        else:
            rest.append(lowered)
    return Block(rest, program.block.phase).circuit(program.frame)


def _cut(program: Program, identities: _Identities) -> QuantumCircuit | None:
    """Return the circuit with holes, or None if one would lie in control flow.

    The holes are in an order that routing and reordering are likely to keep. Any order would be sound.
    """
    instructions, frame = program.block.instructions, program.frame
    if any(_is_opaque(one) for position, one in program.block.located() if len(position) > 1):
        return None
    qubit_on = dict.fromkeys(frame.qubits, -1) | {frame.qubits[w]: q for q, w in enumerate(program.inputs)}
    places = []
    for index, lowered in enumerate(instructions):
        qubits = lowered.instruction.qubits
        if lowered.instruction.name == "swap":
            qubit_on[qubits[0]], qubit_on[qubits[1]] = qubit_on[qubits[1]], qubit_on[qubits[0]]
        elif _is_opaque(lowered):
            places.append((identities.of(lowered), [qubit_on[qubit] for qubit in qubits], index))
    holes = {index: [Qubit() for _ in range(gate.num_qubits)] for gate, _, index in sorted(places)}
    added = [qubit for hole in holes.values() for qubit in hole]
    wider = QuantumCircuit([*frame.qubits, *added], list(frame.clbits), *frame.cregs, metadata=frame.metadata)
    declare_like(wider, frame)
    cut = []
    for index, lowered in enumerate(instructions):
        if index in holes:
            pairs = zip(lowered.instruction.qubits, holes[index], strict=True)
            cut += [Lowered(CircuitInstruction(STANDARD["swap"], pair), ()) for pair in pairs]
        else:
            cut.append(lowered)
    circuit = Block(cut, program.block.phase).circuit(wider)
    if program.is_transpiled:
        wires = range(frame.num_qubits, wider.num_qubits)
        set_layout(circuit, [*program.inputs, *wires], [*program.outputs, *wires])
    return circuit
