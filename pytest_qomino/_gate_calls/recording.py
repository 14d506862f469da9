"""Record which line of the project adds each instruction, and carry that along as circuits are combined."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, ControlFlowOp, Instruction

from pytest_qomino._circuits.origins import (
    Bound,
    LateTrail,
    Mark,
    Origin,
    Trail,
    note_origins,
    origins_of,
    set_trail,
    signatures,
    trail_of,
)
from pytest_qomino._circuits.private import built_definition
from pytest_qomino._gate_calls.call import CircuitCall, HeardCall
from pytest_qomino._gate_calls.dag_recording import recording_dags
from pytest_qomino._gate_calls.listening import ADDING, listening
from pytest_qomino._gate_calls.values import values_given

_COMPOSING = frozenset({"compose", "__and__", "__iand__"})
_OPENING = frozenset({"box", "for_loop", "if_test", "switch", "while_loop"})
_NAMES = {"if_test": "if_else", "switch": "switch_case"}
_DERIVING = frozenset({"inverse", "reverse_ops", "reverse_bits", "to_gate", "to_instruction", "tensor"})
_numbers = itertools.count()


@contextlib.contextmanager
def recording(name_of: Callable[[str], str | None]) -> Iterator[None]:
    """Record in this block. `name_of` gives the name to show for a file of the project, and else None."""
    name_of = functools.cache(name_of)

    def is_own(file: str) -> bool:
        return name_of(file) is not None

    def mark_of(call: HeardCall) -> Mark:
        return Mark(f"{name_of(call.site.file)}:{call.site.line}", next(_numbers))

    def heard(call: CircuitCall) -> None:
        __tracebackhide__ = True
        record = _bind if call.method == "assign_parameters" else _add
        record(call, mark_of(call))

    inverse, reverse_ops = Instruction.inverse, Instruction.reverse_ops
    # Qiskit derives circuits on its own too, as in control() and in append(circuit).
    with (
        listening(heard, is_own, ADDING | {"assign_parameters"}),
        listening(_derive, bool, _DERIVING),
        recording_dags(is_own, mark_of),
    ):
        Instruction.inverse = _carrying(inverse, is_inverse=True)  # type: ignore[method-assign]
        Instruction.reverse_ops = _carrying(reverse_ops, is_inverse=False)  # type: ignore[method-assign]
        try:
            yield
        finally:
            Instruction.inverse, Instruction.reverse_ops = inverse, reverse_ops  # type: ignore[method-assign]


def _add(call: CircuitCall, mark: Mark) -> None:
    __tracebackhide__ = True
    circuit, is_in_block = call.circuit, call.depth > 0
    trail = trail_of(circuit)
    if trail is None or (trail.size != len(circuit.data) and not is_in_block):  # It was changed unheard.
        _catch_up(circuit, trail)
        trail = trail_of(circuit)
    assert trail is not None
    other = (call.args[0] if call.args else call.kwargs.get("other")) if call.method in _COMPOSING else None
    carried = origins_of(other) if isinstance(other, QuantumCircuit) else None
    num_carried = len(other.data) if isinstance(other, QuantumCircuit) else 0  # It may be the target itself.
    call.run()
    target, added = call.target, call.added
    found = list(signatures(target, added))
    origins = [Origin((mark,))] * len(found)
    if carried is not None and len(carried) == len(found) and len(added) == num_carried:
        origins = [origin._replace(marks=(*origin.marks, mark)) for origin in carried]
    elif len(added) == 1 and len(found) > 1:
        inner = [origin for block in _blocks_given(call) for origin in origins_of(block) or _unknown(block)]
        inner = [origin if origin.marks else origins[0] for origin in inner]
        origins[1:] = inner if len(inner) == len(found) - 1 else origins[1:]
    entries, size = list(zip(found, origins, strict=True)), len(target.data)
    if call.method in _OPENING and not added:  # A `with` block, which is added at its end.
        entries = [((_NAMES.get(call.method, call.method), (), ()), Origin((mark,)))]
    if is_in_block or (call.method in _OPENING and not added):
        size = trail.size + (not is_in_block)
    is_front = call.method == "compose" and call.argument("front")
    set_trail(target, Trail(entries + trail.entries, size) if is_front else trail.extended(entries, size))


def _bind(call: CircuitCall, mark: Mark) -> None:
    """Note what the parameters were. A loop may bind often, so the work waits until someone asks."""
    __tracebackhide__ = True
    unbound, given = call.circuit.copy(), values_given(call)
    call.run()
    if not given or call.target.num_parameters or call.target.has_control_flow_op():
        return

    def note(circuit: QuantumCircuit) -> None:
        values = {
            unbound.get_parameter(key, key) if isinstance(key, str) else key: given[key] for key in given
        }
        origins = [
            origin._replace(bound=Bound(mark.place, values, each)) if each.is_parameterized() else origin
            for each, origin in zip(unbound.data, origins_of(unbound) or _unknown(unbound), strict=True)
        ]
        note_origins(unbound, origins)
        set_trail(circuit, trail_of(unbound))

    if len(call.target.data) == len(unbound.data):
        set_trail(call.target, LateTrail(note))


def _catch_up(circuit: QuantumCircuit, trail: Trail | None) -> None:
    """Log what was done unheard. A library may add to the end time and again, so that case is quick."""
    if trail is not None and 0 < trail.size < len(circuit.data):
        *_, last = signatures(circuit, [circuit.data[trail.size - 1]])
        if last == trail.last:
            more = [(signature, Origin()) for signature in signatures(circuit, circuit.data[trail.size :])]
            set_trail(circuit, trail.extended(more, len(circuit.data)))
            return
    note_origins(circuit, origins_of(circuit) or ())


def _blocks_given(call: CircuitCall) -> list[QuantumCircuit]:
    """Return the circuits that a call made the blocks of control flow, in the order of those."""
    given = [*call.args, *(call.kwargs[name] for name in sorted(call.kwargs, key="false_body".__eq__))]
    if call.method == "switch" and isinstance(cases := call.argument("cases"), Sequence):
        given = [block for _, block in cases]
    elif call.method == "append" and isinstance(given[0], ControlFlowOp):
        given = list(given[0].blocks)
    return [one for one in given if isinstance(one, QuantumCircuit)]


def _derive(call: CircuitCall) -> None:
    __tracebackhide__ = True
    own = origins_of(call.circuit)
    other = call.argument("other") if call.method == "tensor" else None
    if isinstance(other, QuantumCircuit) and ((theirs := origins_of(other)) or own):
        own = (theirs or _unknown(other)) + (own or _unknown(call.circuit))
    call.run()
    if own is None:
        return
    derived = call.target if isinstance(call.result, (QuantumCircuit, type(None))) else call.result.definition
    if call.method in ("inverse", "reverse_ops"):
        own = _reversed(own, call.circuit.data, is_inverse=call.method == "inverse")
    note_origins(derived, own if len(own) == len(_unknown(derived)) else ())


def _carrying(reverse: Callable[..., Any], *, is_inverse: bool) -> Callable[..., Any]:
    @functools.wraps(reverse)
    def method(self: Instruction, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        result = reverse(self, *args, **kwargs)
        if result is self or not isinstance(result, Instruction) or built_definition(result) is None:
            return result
        if (own := origins_of(self.definition)) is not None:
            note_origins(result.definition, _reversed(own, self.definition.data, is_inverse=is_inverse))
        return result

    return method


def _reversed(
    origins: Sequence[Origin], instructions: Sequence[CircuitInstruction], *, is_inverse: bool
) -> list[Origin]:
    if len(origins) != len(instructions):  # It has control flow.
        return []
    return [origin._replace(is_inverted=origin.is_inverted != is_inverse) for origin in reversed(origins)]


def _unknown(circuit: QuantumCircuit) -> list[Origin]:
    return [Origin() for _ in signatures(circuit, circuit.data)]
