"""How a circuit fails a `Computes`, in the user's own registers."""

from collections.abc import Iterator, Sequence

from pytest_qomino._boolean.comparing import Task
from pytest_qomino._boolean.faults import Fault, WrongOutput, WrongPhase
from pytest_qomino._circuits.program import Program
from pytest_qomino._core.message import first_few, qubits_text
from pytest_qomino._exact.steps import Event

_MAX_NAMED = 3


def fault_text(fault: Fault, task: Task, program: Program) -> str:
    """Return a sentence such as "a=1, b=255: b is 0, expected 256."."""
    specification = task.specification
    start = specification.words(fault.point.bits)
    if fault.point.ones:
        positions = sorted(fault.point.ones)  # type: ignore[type-var]
        measurements = [_event_text(position, task, program) for position in positions]
        start += f", with 1 from {listed(measurements)}"
    if isinstance(fault, WrongOutput):
        return f"{start}: {'; '.join(_wrong_parts(fault, task))}."
    other = specification.words(fault.other)
    if isinstance(fault, WrongPhase):
        error = f"{fault.radians:+.4g} rad"
        return f"{start}: the bits are right, but the phase is wrong by {error}, against {other}."
    return (
        f"{start}: the bits are right, but {_event_text(fault.position, task, program)} tells this input from"
        f" {other}. That destroys their superposition."
    )


def dirty_wires(fault: Fault, task: Task) -> list[int]:
    """Return the wires of the ancillas that do not end in 0."""
    if not isinstance(fault, WrongOutput):
        return []
    specification = task.specification
    named = set(specification.input_qubits).union(*specification.returned.values())
    return [
        wire for wire, qubit in task.checked.items() if qubit not in named and fault.got.get(wire, 0) != 0
    ]


def gate_texts(gates: Sequence[int], program: Program) -> list[str]:
    """Return where and what these gates are, by their numbers among those outside control flow."""
    texts = []
    for one in (program.lowered_gates[gate] for gate in gates):
        wires = [program.frame.find_bit(qubit).index for qubit in one.instruction.qubits]
        texts.append(f"instruction {one.path[0]} ({one.instruction.name} on {qubits_text(wires)})")
    return texts


def listed(texts: Sequence[str]) -> str:
    """Return the first few, and how many more there are."""
    return first_few(texts, _MAX_NAMED) if len(texts) > _MAX_NAMED else " and ".join(texts)


def _wrong_parts(fault: WrongOutput, task: Task) -> Iterator[str]:
    specification = task.specification
    for name, qubits in {**specification.arguments, **specification.returned}.items():
        places = {
            task.ends[qubit]: place for place, qubit in enumerate(qubits) if task.ends[qubit] in fault.got
        }
        if any(fault.got[wire] != fault.expected[wire] for wire in places):
            expected = sum(fault.expected[wire] << place for wire, place in places.items())
            if any(fault.got[wire] is None for wire in places):
                yield f"{name} is left in a superposition, expected {expected}"
            else:
                got = sum(1 << place for wire, place in places.items() if fault.got[wire])
                yield f"{name} is {got}, expected {expected}"
    checked = task.checked
    if wires := dirty_wires(fault, task):
        ancillas = [wire if (qubit := checked[wire]) is None else qubit for wire in wires]
        yield f"dirty ancilla, not back in 0: {qubits_text(ancillas)}"
    ends = {qubit: task.ends[qubit] for qubit in specification.dirty if task.ends[qubit] in fault.got}
    if borrowed := [qubit for qubit, wire in ends.items() if fault.got[wire] != fault.expected[wire]]:
        yield f"dirty ancilla, not restored: {qubits_text(borrowed)}"
    if fault.chance > 0 or not fault.got:
        yield f"the right output has the probability {fault.chance:.7g}"


def _event_text(position: object, task: Task, program: Program) -> str:
    if not isinstance(position, tuple):
        return "a measurement or reset"
    event = task.steps[position[0]]
    assert isinstance(event, Event)
    if len(position) > 1:
        return f"a measurement or reset within {event.operation.name}"
    if event.clbits:
        return f"the measurement into clbit {event.clbits[0]}"
    return f"a reset of qubit {program.qubits_ending_on(event.wires)[0]}"
