"""Keep the circuits that the project builds while tests run. For a process that ends with those tests."""

import base64
import cmath
import functools
import inspect
import io
import sys
from collections.abc import Callable, Hashable
from types import FrameType
from typing import Any, NamedTuple

from qiskit import QuantumCircuit, qpy
from qiskit.circuit import ControlledGate, ControlModifier, Gate, Instruction, PowerModifier

from pytest_qomino._circuits.sources import as_circuit
from pytest_qomino._gate_calls.call import Call
from pytest_qomino._gate_calls.listening import ADDING
from pytest_qomino._mutation import comparing

METHODS = ADDING | {"assign_parameters", "copy", "inverse", "repeat", "to_gate", "to_instruction"}
_MAX_CIRCUITS = 5000
_MAX_CALL_LENGTH = 200


class _Built(NamedTuple):
    """`call` is the expression that made it, if it can be written down."""

    value: Any
    test: str
    module: str | None = None
    call: str | None = None


class PhaseWatch:
    """Notices a sub-circuit being controlled, or raised to a power, which makes its global phase show."""

    def __init__(self) -> None:
        self.phase_counts = False
        for owner in (ControlModifier, PowerModifier, ControlledGate):
            self._wrap(owner, "__init__", lambda value, owner=owner: type(value) is owner)
        self._wrap(Gate, "power", lambda value: True)

    def _wrap(self, owner: type, name: str, counts: Callable[..., bool]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def method(value: Any, /, *args: Any, **kwargs: Any) -> Any:
            self.phase_counts |= counts(value)
            return original(value, *args, **kwargs)

        setattr(owner, name, method)


class CircuitWatch:
    """A listener. It keeps what the project returns, and what it builds without putting it into another."""

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self.test = ""
        self._is_own = functools.cache(is_own)
        self._built: dict[int, _Built] = {}
        self._parts: set[int] = set()
        self._returned: list[_Built] = []
        self._outermost: FrameType | None = None
        self._call: str | None = None
        sys.settrace(self._on_entry)

    def on_call(self, call: Call) -> None:
        __tracebackhide__ = True
        given = [call.circuit, *call.args, *call.kwargs.values()]
        call.run()
        made = call.result if isinstance(call.result, Instruction) else call.target
        self._parts.update(id(value) for value in given if id(value) in self._built)
        self._parts.discard(id(made))
        self._built.setdefault(id(made), _Built(made, self.test))

    def circuits(self) -> list[dict[str, Any]] | None:
        """Return them as JSON values, or None if there are too many or one cannot be read."""
        sys.settrace(None)
        wholes = [built for key, built in self._built.items() if key not in self._parts]
        if len(self._returned) + len(wholes) > _MAX_CIRCUITS:
            return None
        try:
            known: dict[Hashable, str] = {}
            return [_described(built, known) for built in self._returned + wholes]
        except Exception:  # Definitions run the user's own code.
            return None

    def _on_entry(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        if self._outermost is not None or frame.f_code.co_name == "<module>":
            return None
        if not self._is_own(frame.f_code.co_filename):
            return None
        self._outermost, self._call, frame.f_trace_lines = frame, _expression(frame), False
        return self._on_exit

    def _on_exit(self, frame: FrameType, event: str, result: Any) -> Any:
        if event == "return":
            self._outermost = None
            if isinstance(result, QuantumCircuit) or id(result) in self._built:
                self._returned.append(
                    _Built(result.copy(), self.test, frame.f_globals["__name__"], self._call)
                )
                self._parts.add(id(result))  # Unless the project adds to it again, the copy stands for it.
            elif type(result) in (tuple, list, dict):
                values = result.values() if isinstance(result, dict) else result
                self._returned += [_Built(v.copy(), self.test) for v in values if id(v) in self._built]
        return self._on_exit


def decode(text: str) -> QuantumCircuit:
    return qpy.load(io.BytesIO(base64.b64decode(text)))[0]


def encode(circuit: QuantumCircuit) -> str:
    plain, stream = comparing.lowered(circuit), io.BytesIO()
    plain.name, plain.metadata = "circuit", {}
    qpy.dump(plain, stream)
    return base64.b64encode(stream.getvalue()).decode()


def _described(built: _Built, known: dict[Hashable, str]) -> dict[str, Any]:
    circuit = as_circuit(built.value, "The circuit")
    if (key := comparing.contents(circuit)) is None or key not in known:
        known[key] = encode(circuit)
    return {
        "qpy": known[key],
        "width": circuit.num_qubits,
        "parameters": comparing.values_for(circuit),
        "is_transpiled": circuit.layout is not None,
        "test": built.test,
        "module": built.module,
        "call": built.call,
    }


def _expression(frame: FrameType) -> str | None:
    """Return the call that made this frame, if it is of a plain function and its arguments are literals."""
    code, arguments = frame.f_code, inspect.getargvalues(frame)
    is_plain = code.co_qualname == code.co_name and code.co_name in frame.f_globals
    if not is_plain or code.co_flags & inspect.CO_GENERATOR or arguments.varargs or arguments.keywords:
        return None
    texts = []
    for position, name in enumerate(arguments.args):
        if not _is_literal(value := arguments.locals[name]):
            return None
        texts.append(repr(value) if position < code.co_argcount else f"{name}={value!r}")
    text = f"{code.co_name}({', '.join(texts)})"
    return text if len(text) <= _MAX_CALL_LENGTH else None


def _is_literal(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        items = value.items() if isinstance(value, dict) else value
        return len(value) < _MAX_CALL_LENGTH and all(map(_is_literal, items))
    if type(value) in (float, complex):
        return cmath.isfinite(value)
    return value is None or type(value) in (bool, int, str)
