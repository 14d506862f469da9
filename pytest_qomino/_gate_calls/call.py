"""One call of a method of Qiskit's, as a listener gets it."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qiskit.circuit import CircuitInstruction, InstructionSet, QuantumCircuit

from pytest_qomino._gate_calls import qiskit_internals


class Site(NamedTuple):
    """Where a call stands in the source.

    Attributes:
        file: The file, as Python names it in a traceback.
        line: The line of the method's name.
        column: Where that part of the expression starts in the line, in UTF-8 bytes from 0.
        end: The line and column of the call's end, which tell the calls of a chain apart.
    """

    file: str
    line: int
    column: int
    end: tuple[int, int]


@dataclass
class HeardCall:
    """A call that has not run yet. A listener calls `run`, and may look or change on either side of it.

    Attributes:
        method: Its name in `listening`, such as "cx" or "dag.compose".
        subject: The object whose method is called.
        result: What the caller gets.
    """

    site: Site
    method: str
    subject: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    _original: Callable[..., Any]
    _listeners: "list[Callable[[Any], None]]" = field(default_factory=list)
    result: Any = None

    def run(self) -> None:
        """Make the call. If there is another listener, it gets its turn first."""
        __tracebackhide__ = True
        if self._listeners:
            self._listeners.pop()(self)
        else:
            self._make()

    def _make(self) -> None:
        __tracebackhide__ = True
        self.result = self._original(self.subject, *self.args, **self.kwargs)

    def argument(self, name: str) -> Any:
        """Return an argument by the name of Qiskit's parameter, however it was passed."""
        position, default = parameters_of(self._original)[name]
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def set_argument(self, name: str, value: object) -> None:
        """Change an argument, before `run`."""
        position, _ = parameters_of(self._original)[name]
        if position < len(self.args):
            self.args = (*self.args[:position], value, *self.args[position + 1 :])
        else:
            self.kwargs = {**self.kwargs, name: value}


@dataclass
class CircuitCall(HeardCall):
    """A call of a method of `QuantumCircuit`. `start` and `stop` are the stretch of `block` that it added."""

    start: int = 0
    stop: int = 0

    def _make(self) -> None:
        __tracebackhide__ = True
        before = len(qiskit_internals.open_block(self.circuit))
        super()._make()
        self.start, self.stop = before, len(self.block)
        if self.method == "compose" and self.argument("front"):
            self.start, self.stop = 0, self.stop - before
        elif self.target is not self.circuit and self.method not in _EXTENDING_A_COPY:
            self.start = 0

    @property
    def circuit(self) -> QuantumCircuit:
        return self.subject

    @property
    def target(self) -> QuantumCircuit:
        """The circuit that got the instructions: a new one, if the method returns one."""
        return self.result if isinstance(self.result, QuantumCircuit) else self.circuit

    @property
    def block(self) -> Sequence[CircuitInstruction]:
        """The target's instructions or, inside ``with circuit.if_test(...)`` and the like, the block's."""
        return qiskit_internals.open_block(self.target)

    @property
    def depth(self) -> int:
        """The number of the target's ``with`` blocks that are open."""
        return qiskit_internals.num_open_blocks(self.target)

    @property
    def added(self) -> list[CircuitInstruction]:
        """The instructions that the call added. The opening of a ``with`` block adds none."""
        return list(self.block[self.start : self.stop])

    def replace(self, instructions: Sequence[CircuitInstruction]) -> None:
        """Put these in place of what the call added."""
        qiskit_internals.splice(self.target, self.start, self.stop, instructions)
        self.stop = self.start + len(instructions)
        if isinstance(self.result, InstructionSet):
            self.result = qiskit_internals.handle(self.target, self.start, self.stop)


_EXTENDING_A_COPY = frozenset({"compose", "__and__", "measure_all", "measure_active"})


@functools.cache
def parameters_of(method: Callable[..., Any]) -> dict[str, tuple[int, Any]]:
    """Return the position and the default of each, without `self`."""
    _, *parameters = inspect.signature(method).parameters.values()
    return {each.name: (position, each.default) for position, each in enumerate(parameters)}
