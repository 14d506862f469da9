"""The types of what users pass, for their editors and type checkers.

Qiskit ships no `py.typed`, so to a user's mypy each of its classes is `Any`, and a union that named one would
accept everything. These types go by an attribute instead. That also needs no quantum library to be imported.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Protocol, SupportsIndex, TypeAlias, TypedDict


class _OnQubits(Protocol):
    """A circuit, gate, state or operator of Qiskit or Stim."""

    @property
    def num_qubits(self) -> object: ...


class _WithQubits(Protocol):
    """A circuit of pytket, or an operation of Cirq."""

    @property
    def qubits(self) -> object: ...


class _CirqCircuit(Protocol):
    @property
    def moments(self) -> object: ...


class _OnWires(Protocol):
    """A tape or an operator of PennyLane."""

    @property
    def wires(self) -> object: ...


class _Array(Protocol):
    """An array of NumPy or SciPy, or a `BitArray`."""

    @property
    def shape(self) -> object: ...


class _PrimitiveResult(Protocol):
    @property
    def metadata(self) -> object: ...


class _Expression(Protocol):
    """A `Parameter`, or an expression in one."""

    def sympify(self) -> object: ...


class _Pass(Protocol):
    """A transpiler pass, or a flow controller."""

    @property
    def execute(self) -> object: ...


class _PassManager(Protocol):
    @property
    def to_flow_controller(self) -> object: ...


class _Kind(Protocol):
    """`Unitary`, `Distribution` and the other kinds of expectation, which are all dataclasses."""

    __dataclass_fields__: ClassVar[dict[str, Any]]


_QNode: TypeAlias = Callable[..., object]

CircuitLike: TypeAlias = (
    _OnQubits | _WithQubits | _CirqCircuit | _OnWires | _QNode | str | bytes | os.PathLike[str]
)
"""A circuit or gate of any framework; or OpenQASM or QPY, itself or as a path."""

ResultLike: TypeAlias = Mapping[Any, SupportsIndex] | _Array | tuple[float, float] | _PrimitiveResult
"""Counts, `(mean, standard_error)`, or an Estimator's result."""

PassesLike: TypeAlias = _Pass | _PassManager | Sequence[_Pass | _PassManager]

MatrixLike: TypeAlias = _OnQubits | _Array | Sequence[Sequence[complex]]

StateLike: TypeAlias = CircuitLike | SupportsIndex | _Array | Sequence[complex] | Mapping[Any, object]
"""A label, a basis index, amplitudes, a state of Qiskit, a circuit, or a mapping of amplitudes or parties."""

ExpectedLike: TypeAlias = StateLike | _Kind

DistributionLike: TypeAlias = Mapping[Any, float] | Sequence[float] | _Array | CircuitLike

ObservableLike: TypeAlias = str | Mapping[str, complex] | Sequence[tuple[str, complex]] | MatrixLike

TimeLike: TypeAlias = float | _Expression

QubitsLike: TypeAlias = SupportsIndex | Iterable[object]
"""Indices, `Qubit`s or registers, the rightmost bit first."""

ClbitsLike: TypeAlias = SupportsIndex | Iterable[object]
"""Indices, `Clbit`s, registers or their names, the rightmost bit first."""

ParametersLike: TypeAlias = Mapping[Any, object] | Iterable[complex]
"""Values by name, `Parameter` or `ParameterVector`, or in a list."""


class DeviceArguments(TypedDict, total=False):
    """The settings that say how a device runs circuits. The primitives take these too."""

    optimization_level: int | None
    readout: Literal["symmetric", "calibrated"] | None
    noise: Literal["stated", "realistic"] | None


class SettingArguments(DeviceArguments, total=False):
    """The settings as keyword arguments. `None` leaves one to the marker, the flags and the ini file."""

    backend: object
    oracle: Literal["adaptive", "paper"] | None
    gamma: float | None
    delta: float | None
    max_device_error: float | None
    shots: int | None
    retry_budget: int | None
    seed: int | Literal["random"] | None
    exact: bool | Literal["auto"] | None
    min_fidelity: float | None
    atol: float | None
    global_phase: Literal["ignore", "check"] | None
    error_budget: Literal["noise", "always"] | None
    on_noise: Literal["fail", "skip", "xfail"] | None
