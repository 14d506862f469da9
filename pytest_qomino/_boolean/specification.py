"""What a circuit should compute, on plain integers. Every other reading of it is checked against this."""

import math
import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pytest_qomino._boolean.functions.algebra import Algebra, Function
from pytest_qomino._boolean.functions.angles import BITS, TICK, Angle, ticks_of
from pytest_qomino._boolean.functions.columns import Columns, columns_of
from pytest_qomino._boolean.tracing.traced import value_of
from pytest_qomino._core.bits import scattered
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._core.progress import progress

_LARGEST_PHASE = 1e9  # Past this, a float is too coarse to be an angle.

Qubits = tuple[int, ...]


class Wanted(NamedTuple):
    """On the inputs in `domain`, each qubit's value at the end, and the phase within `error` radians."""

    domain: Function
    ends: list[Function]
    phase: Angle
    error: float = 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Specification:
    """An *input* is one number: from the lowest bit up, each argument in turn and then the dirty qubits.

    Attributes:
        function, where, phase: Each takes the value of every argument, in order.
        arguments: The qubits of each argument.
        qubits_named: Gives the qubits of a register that `function` returns, or raises `UsageError`.
        originals: The user's own functions, which those three call.
    """

    num_qubits: int
    arguments: Mapping[str, Qubits]
    function: Callable[..., Any]
    qubits_named: Callable[[Any], Qubits]
    where: Callable[..., Any] | None = None
    phase: Callable[..., Any] | None = None
    dirty: Qubits = ()
    garbage: Collection[int] = ()
    originals: Sequence[object] = ()
    returned: dict[str, Qubits] = field(default_factory=dict)
    """The registers that `function` has been seen to return."""

    @classmethod
    def identity(cls, num_inputs: int, num_qubits: int) -> "Specification":
        """Return that of a circuit that does nothing, with its input on the first qubits."""
        arguments = {"x": tuple(range(num_inputs))}
        return cls(
            num_qubits=num_qubits,
            arguments=arguments,
            function=lambda x: {},
            qubits_named=arguments.__getitem__,
        )

    @cached_property
    def input_qubits(self) -> list[int]:
        """The qubit of each bit of an input."""
        return [qubit for qubits in (*self.arguments.values(), self.dirty) for qubit in qubits]

    @property
    def width(self) -> int:
        return len(self.input_qubits)

    @cached_property
    def fields(self) -> list[range]:
        """The bits of an input that each argument takes, and then those of the dirty qubits."""
        fields, start = [], 0
        for qubits in (*self.arguments.values(), self.dirty):
            fields.append(range(start, start + len(qubits)))
            start += len(qubits)
        return fields

    @cached_property
    def bits_by_weight(self) -> list[int]:
        """The bits of an input, highest first. The simplest input has the least first argument, and so on."""
        return [bit for bits in self.fields for bit in reversed(bits)]

    @cached_property
    def _masks(self) -> list[tuple[int, int]]:
        return [(bits.start, (1 << len(bits)) - 1) for bits in self.fields[:-1]]

    def values(self, bits: int) -> list[int]:
        """Return the arguments' values in an input."""
        return [bits >> start & mask for start, mask in self._masks]

    def named(self, bits: int) -> dict[str, int]:
        """Return an input by register."""
        named = dict(zip(self.arguments, self.values(bits), strict=True))
        if self.dirty:
            named["dirty qubits"] = bits >> self.fields[-1].start
        return named

    def input_of(self, named: Mapping[str, int]) -> int:
        """Undo `named`. Other names are ignored."""
        return sum(named[name] << bits.start for name, bits in zip(self.named(0), self.fields, strict=False))

    def sort_key(self, bits: int) -> list[int]:
        """Return what sorts the simplest input first."""
        return list(self.named(bits).values())

    def words(self, bits: int) -> str:
        """Return an input as in "a=1, b=255"."""
        return ", ".join(f"{name}={value}" for name, value in self.named(bits).items()) or "zeros"

    def admits(self, bits: int) -> bool:
        return self.where is None or bool(self._called(self.where, "where", bits))

    def changes(self, bits: int) -> dict[str, int]:
        """Return the registers that the function gives on an input."""
        result = self._called(self.function, "The function", bits)
        if type(result) is not dict and not isinstance(result, Mapping):
            raise UsageError(
                f"The function returns {shown(result)} on {self.words(bits)}. Return a dict of the registers"
                ' that change, as in {"b": a + b}.'
            )
        changes = {}
        for name, value in result.items():
            width = len(self.register(name))
            if type(value) is not int or value >> width:
                value = self._whole(name, value_of(value), width, bits)
            changes[name] = value
        return changes

    def radians(self, bits: int) -> float:
        """Return the phase on an input."""
        radians = 0.0 if self.phase is None else value_of(self._called(self.phase, "phase", bits))
        if not isinstance(radians, numbers.Real | np.bool_) or not abs(radians) <= _LARGEST_PHASE:  # type: ignore[operator]
            raise UsageError(
                f"phase returns {shown(radians)} on {self.words(bits)}. Return radians, as a real number"
                f" below {_LARGEST_PHASE:.0e}: take the remainder in integers first."
            )
        return math.remainder(float(radians), math.tau)

    def start(self, bits: int) -> int:
        """Return the basis state of an input, with a bit for each qubit."""
        return scattered(bits, self.input_qubits)

    def output(self, bits: int) -> int:
        """Return the basis state at the end, likewise."""
        state = self.start(bits)
        for name, value in self.changes(bits).items():
            qubits = self.register(name)
            state = state & ~scattered(-1, qubits) | scattered(value, qubits)
        return state

    def register(self, name: Any) -> Qubits:
        """Return the qubits of a register that the function returns."""
        if name not in self.returned:
            self.returned[name] = self.qubits_named(name)
        return self.returned[name]

    def unchanged(self, algebra: Algebra) -> list[Function]:
        """Return the value of each qubit at the start."""
        starts = [algebra.false] * self.num_qubits
        for qubit, bit in zip(self.input_qubits, algebra.inputs, strict=True):
            starts[qubit] = bit
        return starts

    def listed(self, inputs: Sequence[int], ones: Collection[Any] | None = None) -> tuple[Columns, Wanted]:
        """Call the function on each of some admitted inputs. Return these as columns, and what is wanted."""
        algebra = Columns(columns_of(inputs, self.width), len(inputs), ones)
        distinct, changes = dict.fromkeys(inputs), {}  # An input repeats to meet other results.
        for done, bits in enumerate(distinct):
            if done % 4096 == 4095:
                progress(done, len(distinct), "inputs of the function")
            changes[bits] = self.changes(bits)
        results = [changes[bits] for bits in inputs]
        if self.changes(inputs[0]) != results[0]:
            raise UsageError(
                f"The function returns {shown(results[0])} on {self.words(inputs[0])}, and later something"
                " else. It must depend on its arguments alone."
            )
        ends = self.unchanged(algebra)
        for name, qubits in self.returned.items():
            is_returned = columns_of([name in result for result in results], 1)[0]
            columns = columns_of([result.get(name, 0) for result in results], len(qubits))
            for qubit, column in zip(qubits, columns, strict=True):
                ends[qubit] = algebra.choice(is_returned, column, ends[qubit])
        phase = Angle(algebra)
        if self.phase is not None:
            ticks = {bits: ticks_of(self.radians(bits)) for bits in distinct}
            phase.add_bits(columns_of([ticks[bits] for bits in inputs], BITS))
        return algebra, Wanted(algebra.true, ends, phase, TICK)

    def refuse_empty(self) -> UsageError:
        widths = ", ".join(
            f"{name} has {plural(len(qubits), 'bit')}" for name, qubits in self.arguments.items()
        )
        return UsageError(f"where admits no input ({widths}), so nothing would be checked. Loosen it.")

    def _called(self, function: Callable[..., Any], role: str, bits: int) -> Any:
        try:
            return function(*[bits >> start & mask for start, mask in self._masks])
        except Exception as error:
            way_out = "Mend it." if role == "where" else "Mend it, or leave such inputs out with where=."
            raise UsageError(f"{role} raises {error!r} on {self.words(bits)}. {way_out}") from error

    def _whole(self, name: str, value: Any, width: int, bits: int) -> int:
        if not isinstance(value, numbers.Integral | np.bool_):
            raise UsageError(
                f"The function returns {name}={shown(value)} on {self.words(bits)}. Return an integer."
            )
        if int(value) >> width:
            raise UsageError(
                f"The function returns {name}={value} on {self.words(bits)}, which does not fit"
                f" {plural(width, 'qubit')}. Reduce it with % 2**{width}, or leave it out with where=."
            )
        return int(value)
