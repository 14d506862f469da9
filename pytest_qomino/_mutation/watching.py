"""Keep the circuits that the project builds while tests run. For a process that ends with those tests."""

import base64
import cmath
import contextlib
import functools
import inspect
import io
import math
import sys
import threading
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from qiskit import QuantumCircuit, qpy
from qiskit.circuit import ControlledGate, ControlModifier, Gate, Instruction, PowerModifier
from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.quantum_info import Operator

from pytest_qomino._circuits.sources import as_circuit
from pytest_qomino._gate_calls.call import HeardCall
from pytest_qomino._gate_calls.listening import ADDING, DAG_EDITS
from pytest_qomino._mutation import comparing

METHODS = ADDING | DAG_EDITS
METHODS |= {"assign_parameters", "copy", "inverse", "repeat", "to_gate", "to_instruction"}
_MAX_CIRCUITS = 5000
_MAX_CALL_LENGTH = 200
_MAX_DEPTH = 2
_BUILDERS = ("qiskit.circuit.", "pytest_qomino._gate_calls.")


class _Built(NamedTuple):
    """`call` is the expression that made it, if it can be written down."""

    value: Any
    test: str
    module: str | None = None
    call: str | None = None


class PhaseWatch:
    """Notices what can make the global phase of a sub-circuit show.

    That is a control, a power, or the project taking its matrix, which may become a block of a larger one.
    """

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self.phase_counts = False
        self._is_own = functools.cache(is_own)
        for owner in (ControlModifier, PowerModifier, ControlledGate):
            self._wrap(owner, "__init__", lambda value, owner=owner: type(value) is owner)
        self._wrap(Gate, "power", lambda value: True)
        self._wrap(Operator, "__init__", lambda value: self._is_for_the_project(sys._getframe(2)))

    def _is_for_the_project(self, caller: FrameType) -> bool:
        while caller.f_back and caller.f_globals.get("__name__") == Operator.__module__:
            caller = caller.f_back
        return self._is_own(caller.f_code.co_filename)

    def _wrap(self, owner: type, name: str, counts: Callable[..., bool]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def method(value: Any, /, *args: Any, **kwargs: Any) -> Any:
            self.phase_counts = self.phase_counts or counts(value)
            return original(value, *args, **kwargs)

        setattr(owner, name, method)


class _Entry(threading.local):
    """A thread's outermost frame of the project, and the expression that called it."""

    frame: FrameType | None = None
    call: str | None = None


class CircuitWatch:
    """A listener. It copies a circuit or a DAG whenever code other than the project's can see it.

    A later gate may hide a difference, as a measurement hides a stray z. A circuit that only goes into
    another is not kept. Tracing is slow, so a thread is traced only from a call that is heard until it
    leaves the project.
    """

    def __init__(self, is_own: Callable[[str], bool]) -> None:
        self.test = ""
        self._is_own = functools.cache(is_own)
        self._built: dict[int, Any] = {}  # It keeps them alive, so that no id is used twice.
        self._changed: dict[int, Any] = {}  # Since their last copy.
        self._parts: set[int] = set()
        self._copies: list[_Built] = []
        self._entry = _Entry()
        self._saw_all = True

    def on_call(self, call: HeardCall) -> None:
        __tracebackhide__ = True
        if self._entry.frame is None:
            self._enter()
        elif sys.gettrace() != self._on_entry:  # A debugger has taken over.
            self._saw_all = False
        given = [call.subject, *call.args, *call.kwargs.values()]
        with _untraced():
            call.run()
        made = (
            call.result
            if isinstance(call.result, (Instruction, QuantumCircuit, DAGCircuit))
            else call.subject
        )
        self._parts.update(id(value) for value in given if id(value) in self._built)
        self._parts.discard(id(made))
        self._built[id(made)] = self._changed[id(made)] = made

    def circuits(self, *, tries_calls: bool) -> list[dict[str, Any]] | None:
        """Return them as JSON values, or None if there are too many or some may have been missed.

        With `tries_calls`, a circuit keeps its call only if that builds it again, outside any test.
        """
        sys.settrace(None)
        self._keep_wholes()
        if not self._saw_all or len(self._copies) > _MAX_CIRCUITS:
            return None
        known: dict[Hashable, str] = {}
        found = [
            described(built.value, known) | {"test": built.test, "module": built.module, "call": built.call}
            for built in self._copies
        ]
        is_rebuilt = functools.cache(_is_rebuilt)
        for each in found:
            if tries_calls and each["call"] and not is_rebuilt(each["module"], each["call"], each["qpy"]):
                each["call"] = None
        return found

    def _enter(self) -> None:
        outermost = None
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_name != "<module>" and self._is_own(frame.f_code.co_filename):
                outermost = frame
        if outermost is not None:
            self._keep_wholes()
            self._entry.frame, self._entry.call = outermost, _expression(outermost)
            outermost.f_trace, outermost.f_trace_lines = self._on_exit, False
            sys.settrace(self._on_entry)

    def _on_entry(self, frame: FrameType, _event: str, _argument: Any) -> None:
        if (
            self._changed
            and frame.f_back
            and self._is_own(frame.f_back.f_code.co_filename)
            and not self._is_own(frame.f_code.co_filename)
            and not str(frame.f_globals.get("__name__")).startswith(_BUILDERS)
        ):
            self._keep(_inside(frame.f_locals.values()))

    def _on_exit(self, frame: FrameType, event: str, result: Any) -> Any:
        if event != "return":
            return self._on_exit
        if isinstance(result, QuantumCircuit) or id(result) in self._built:
            call = None if isinstance(result, DAGCircuit) else self._entry.call
            self._add(result, frame.f_globals["__name__"], call)
        arguments = frame.f_code.co_varnames[: frame.f_code.co_argcount]
        self._keep(_inside([result, *map(frame.f_locals.get, arguments)]))
        self._keep_wholes()
        self._entry.frame = frame.f_trace = None
        sys.settrace(None)
        return None

    def _keep_wholes(self) -> None:
        self._keep(value for key, value in list(self._changed.items()) if key not in self._parts)

    def _keep(self, values: Iterable[Any]) -> None:
        for value in list(values):
            if id(value) in self._changed:
                self._add(value)

    def _add(self, value: Any, module: str | None = None, call: str | None = None) -> None:
        self._changed.pop(id(value), None)
        if len(self._copies) <= _MAX_CIRCUITS:
            copy = dag_to_circuit(value) if isinstance(value, DAGCircuit) else value.copy()
            self._copies.append(_Built(copy, self.test, module, call))


@contextlib.contextmanager
def _untraced() -> Iterator[None]:
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)


def _inside(values: Iterable[Any], depth: int = 0) -> Iterator[Any]:
    """Yield the values, and what they hold as items or attributes. None of the user's code runs."""
    for value in values:
        yield value
        kind = type(value)
        if depth > _MAX_DEPTH or issubclass(kind, QuantumCircuit):
            continue
        if issubclass(kind, list | tuple):
            yield from _inside(value, depth + 1)
        elif issubclass(kind, dict):
            yield from _inside(dict.values(value), depth + 1)
        elif kind.__dictoffset__ and not issubclass(kind, type | ModuleType):
            with contextlib.suppress(AttributeError):
                yield from _inside(object.__getattribute__(value, "__dict__").values(), depth + 1)


def _is_rebuilt(module: str, call: str, qpy_text: str) -> bool:
    """A test may have patched what the function reads, or it may draw random numbers."""
    try:
        again = encode(as_circuit(eval(call, dict(vars(sys.modules[module]))), "The circuit"))
        return is_same(qpy_text, again)
    except Exception:
        return False


def is_same(first: str, second: str) -> bool:
    """Tell whether two encoded circuits are shown to do the same."""
    return first == second or comparing.act_alike(decode(first), decode(second), phase_counts=False)


def decode(text: str) -> QuantumCircuit:
    return qpy.load(io.BytesIO(base64.b64decode(text)))[0]


def encode(circuit: QuantumCircuit) -> str:
    plain, stream = comparing.lowered(circuit), io.BytesIO()
    plain.name, plain.metadata = "circuit", {}
    qpy.dump(plain, stream)
    return base64.b64encode(stream.getvalue()).decode()


def described(value: object, known: dict[Hashable, str]) -> dict[str, Any]:
    """Return a circuit as JSON values. One that cannot be read has no `qpy`. `known` spares repeated work."""
    try:
        circuit = as_circuit(value, "The circuit")
        if (key := comparing.contents(circuit)) is None or key not in known:
            known[key] = encode(circuit)
    except Exception:  # Definitions run the user's own code.
        return {"qpy": None, "width": math.inf}
    return {
        "qpy": known[key],
        "width": circuit.num_qubits,
        "parameters": comparing.values_for(circuit),
        "is_transpiled": circuit.layout is not None,
    }


def _expression(frame: FrameType) -> str | None:
    """Return the call that made this frame, if it is of a plain function and its arguments are literals.

    The function may have changed them by now, so the call must be tried.
    """
    code, arguments = frame.f_code, inspect.getargvalues(frame)
    is_plain = code.co_qualname == code.co_name and code.co_name in frame.f_globals
    if not is_plain or code.co_flags & inspect.CO_GENERATOR or arguments.varargs or arguments.keywords:
        return None
    texts = []
    for position, name in enumerate(arguments.args):
        if not _is_literal(value := arguments.locals.get(name, frame)):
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
