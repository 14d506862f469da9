"""Find the circuits that a check pasted at the end of a test could name."""

import inspect
import linecache
import re
import sys
from collections.abc import Collection, Iterator
from types import CodeType, FrameType
from typing import Any

from qiskit import QuantumCircuit

_MAX_NAMES, _MAX_CALLS = 12, 3
_PRIMITIVES = "pytest_qomino.primitives"


class TestFrame:
    """Catches the frame of a test function. Make it just before that is called."""

    __test__ = False

    def __init__(self, code: CodeType) -> None:
        self._code = code
        self._frame: FrameType | None = None
        self._earlier = sys.gettrace()
        sys.settrace(self._on_entry)

    def _on_entry(self, frame: FrameType, _event: str, _argument: Any) -> None:
        if frame.f_code is self._code:
            self._frame = frame
            sys.settrace(self._earlier)

    def circuits(self) -> dict[str, QuantumCircuit]:
        """Return a copy of each circuit that the test held as it ended, by the expression for it."""
        if self._frame is None:
            return {}
        found: dict[str, QuantumCircuit] = {}
        for name, value in self._frame.f_locals.items():
            if name.isidentifier() and len(found) < _MAX_NAMES:
                found.update(_circuits_in(name, value))
        return found


def code_to_extend(function: Any, *, name: str, fixtures: Collection[str]) -> CodeType | None:
    """Return a test's code if a line added at its end would run once, for this test alone.

    `name` is the test's own, after that of its class. An inherited test has another.
    """
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None or code.co_qualname != name:
        return None
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS) or {*arguments} - {"self", *fixtures}:
        return None
    last = max(line for _, _, line in code.co_lines() if line is not None)
    source = "".join(linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : last])
    return code if source and not re.search(r"\breturn\b", source) else None


def _circuits_in(name: str, value: Any) -> Iterator[tuple[str, QuantumCircuit]]:
    kind = type(value)
    if issubclass(kind, QuantumCircuit):
        yield name, value.copy()
    elif kind in (list, tuple):
        for index, item in enumerate(value[:_MAX_CALLS]):
            if issubclass(type(item), QuantumCircuit):
                yield f"{name}[{index}]", item.copy()
    elif kind.__module__.startswith(_PRIMITIVES) and hasattr(kind, "calls"):
        for index, call in enumerate(value.calls[:_MAX_CALLS]):
            if not call.circuit.num_parameters:
                yield f"{name}.calls[{index}].circuit", call.circuit
            elif call.values.size:
                first = call.values.reshape(-1, call.circuit.num_parameters)[0]
                yield f"{name}.calls[{index}].bound_circuits[0]", call.circuit.assign_parameters(first)
