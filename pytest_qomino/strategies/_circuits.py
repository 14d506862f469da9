"""Circuits of Qiskit's standard gates."""

import math
import numbers
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import ClassicalRegister, Gate, IfElseOp, Instruction, Measure, Reset

from pytest_qomino._circuits.gates import STANDARD_GATES
from pytest_qomino._core.errors import UsageError, shown, suggestion
from pytest_qomino.strategies import _angles
from pytest_qomino.strategies._arguments import MAX_GATES, MAX_QUBITS, Width, whole_number, widths
from pytest_qomino.strategies._drawing import draw_list, draw_qubits
from pytest_qomino.strategies._printing import DrawnCircuit

_DEFAULT_MAX_QUBITS = 4
_DEFAULT_MAX_DEPTH = 8
_STANDARD = {name: gate for name, gate in STANDARD_GATES.items() if gate.num_qubits}
_REVERSIBLE = ("x", "cx", "swap", "ccx", "cswap")
_CLIFFORD = ("x", "z", "h", "s", "y", "sdg", "sx", "cx", "cz", "swap", "cy")
_UNIVERSAL = (*_CLIFFORD, "t", "tdg", "rz", "rx", "ry", "p", "u", "cp", "crx", "rzz", "ccx")
_USES = ("gate", "gate", "gate", "measure", "measure", "if", "if", "reset", "if else")
_MAX_CLBITS = 8


class _Step(NamedTuple):
    gate: Instruction
    qubits: list[int]
    clbits: tuple[int, ...] = ()


def circuits(
    num_qubits: Width | None = None,
    *,
    min_qubits: int | None = None,
    max_qubits: int | None = None,
    min_depth: int = 0,
    max_depth: int | None = None,
    gates: Iterable[str] = _UNIVERSAL,
    angles: st.SearchStrategy[float] | None = None,
) -> st.SearchStrategy[QuantumCircuit]:
    """Generate circuits of gates alone. They shrink to fewer gates, fewer qubits and simpler angles.

    Args:
        num_qubits: The width, or a strategy of widths. Give this or the next two.
        min_qubits: By default, the width of the narrowest gate.
        max_qubits: By default 4, or `min_qubits` if that is more.
        min_depth: The least `depth()`.
        max_depth: The greatest: by default 8, or `min_depth` if that is more.
        gates: Names of Qiskit's standard gates. A circuit uses those that fit its width. Shrinking prefers
            fewer qubits, then fewer angles, then those named earlier. By default those of
            `clifford_circuits`, and t, tdg, rx, ry, rz, p, u, cp, crx, rzz and ccx.
        angles: The gates' angles. By default, `angles()`.

    Examples:
        >>> from hypothesis import given, settings
        >>> from pytest_qomino import Equivalent, qomino_assert
        >>> from pytest_qomino.strategies import circuits
        >>> @settings(max_examples=5, deadline=None)
        ... @given(circuits(max_qubits=3))
        ... def test(circuit):
        ...     qomino_assert(circuit.decompose(), Equivalent(circuit))
        >>> test()
    """
    return _checked(num_qubits, min_qubits, max_qubits, min_depth, max_depth, gates, angles, 0)


def dynamic_circuits(
    num_qubits: Width | None = None,
    *,
    min_qubits: int | None = None,
    max_qubits: int | None = None,
    min_depth: int = 0,
    max_depth: int | None = None,
    gates: Iterable[str] = _UNIVERSAL,
    angles: st.SearchStrategy[float] | None = None,
    num_clbits: int = 2,
) -> st.SearchStrategy[QuantumCircuit]:
    """Generate `circuits` that also measure, reset, and apply a gate if a clbit has some value.

    The depths count chains along qubits alone. A gate under a condition shrinks to the plain gate.

    Examples:
        >>> from hypothesis import given, settings
        >>> from pytest_qomino import Equivalent, qomino_assert
        >>> from pytest_qomino.strategies import dynamic_circuits
        >>> @settings(max_examples=5, deadline=None)
        ... @given(dynamic_circuits(2))
        ... def test(circuit):
        ...     qomino_assert(circuit.decompose(), Equivalent(circuit))
        >>> test()
    """
    num_clbits = whole_number("num_clbits", num_clbits, 1, _MAX_CLBITS)
    return _checked(num_qubits, min_qubits, max_qubits, min_depth, max_depth, gates, angles, num_clbits)


def _checked(
    num_qubits: Width | None,
    min_qubits: int | None,
    max_qubits: int | None,
    min_depth: int,
    max_depth: int | None,
    gates: Iterable[str],
    angles: st.SearchStrategy[float] | None,
    num_clbits: int,
) -> st.SearchStrategy[QuantumCircuit]:
    kinds = _gate_set(gates)
    min_depth = whole_number("min_depth", min_depth, 0, MAX_GATES // 2)
    max_depth = max(_DEFAULT_MAX_DEPTH, min_depth) if max_depth is None else max_depth
    max_depth = whole_number("max_depth", max_depth, 0, MAX_GATES)
    _refuse_crossed("depth", min_depth, max_depth)
    if not isinstance(angles, st.SearchStrategy | None):
        raise UsageError(
            f"angles={shown(angles)} is not a strategy. Give angles(), or st.sampled_from([...]) for a list."
        )
    angles = _angles.angles() if angles is None else angles
    if num_qubits is None:
        min_qubits, max_qubits = _width_range(min_qubits, max_qubits, kinds)
        drawn = st.integers(min_qubits, max_qubits)
        return _circuits(drawn, min_qubits, min_depth, max_depth, kinds, angles, num_clbits)
    if (min_qubits, max_qubits) != (None, None):
        raise UsageError("num_qubits sets the width already. Give it, or min_qubits and max_qubits.")
    chosen = widths(num_qubits)
    if not isinstance(num_qubits, st.SearchStrategy):
        _fitting(kinds, num_qubits)
    return _circuits(chosen, None, min_depth, max_depth, kinds, angles, num_clbits)


def clifford_circuits(
    num_qubits: Width | None = None,
    *,
    min_qubits: int | None = None,
    max_qubits: int | None = None,
    min_depth: int = 0,
    max_depth: int | None = None,
) -> st.SearchStrategy[QuantumCircuit]:
    """Generate `circuits` of x, y, z, h, s, sdg, sx, cx, cy, cz and swap.

    Examples:
        >>> from hypothesis import given, settings
        >>> from qiskit.quantum_info import Clifford
        >>> from pytest_qomino import Unitary, qomino_assert
        >>> from pytest_qomino.strategies import clifford_circuits
        >>> @settings(max_examples=5, deadline=None)
        ... @given(clifford_circuits(3))
        ... def test(circuit):
        ...     qomino_assert(Clifford(circuit).to_circuit(), Unitary(circuit))
        >>> test()
    """
    return circuits(
        num_qubits,
        min_qubits=min_qubits,
        max_qubits=max_qubits,
        min_depth=min_depth,
        max_depth=max_depth,
        gates=_CLIFFORD,
    )


def reversible_circuits(
    num_qubits: Width | None = None,
    *,
    min_qubits: int | None = None,
    max_qubits: int | None = None,
    min_depth: int = 0,
    max_depth: int | None = None,
) -> st.SearchStrategy[QuantumCircuit]:
    """Generate `circuits` of x, cx, ccx, swap and cswap, which take basis states to basis states.

    Examples:
        >>> from hypothesis import given, settings
        >>> from pytest_qomino import qomino_assert
        >>> from pytest_qomino.strategies import reversible_circuits
        >>> @settings(max_examples=5, deadline=None)
        ... @given(reversible_circuits(3))
        ... def test(circuit):
        ...     qomino_assert(circuit.compose(circuit.reverse_ops()), "101", initial="101")
        >>> test()
    """
    return circuits(
        num_qubits,
        min_qubits=min_qubits,
        max_qubits=max_qubits,
        min_depth=min_depth,
        max_depth=max_depth,
        gates=_REVERSIBLE,
    )


def _gate_set(names: Iterable[str]) -> list[Gate]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else []
    if not listed or not all(isinstance(name, str) for name in listed):
        raise UsageError(f"gates={shown(names)} is not allowed. Give a list of names, such as ['h', 'cx'].")
    for name in listed:
        if name not in _STANDARD:
            raise UsageError(
                f"gates holds {name!r}, which is not a standard gate on qubits."
                f"{suggestion(name.lower(), _STANDARD)} The gates are: {', '.join(sorted(_STANDARD))}."
            )
    # A set's order differs between processes, and a saved example must mean the same in each.
    ordered = sorted(listed) if isinstance(names, set | frozenset) else dict.fromkeys(listed)
    return sorted((_STANDARD[name] for name in ordered), key=lambda gate: (gate.num_qubits, len(gate.params)))


def _width_range(min_qubits: int | None, max_qubits: int | None, kinds: Sequence[Gate]) -> tuple[int, int]:
    low = 1 if min_qubits is None else whole_number("min_qubits", min_qubits, 1, MAX_QUBITS)
    high = max(_DEFAULT_MAX_QUBITS, low) if max_qubits is None else max_qubits
    high = whole_number("max_qubits", high, 1, MAX_QUBITS)
    _refuse_crossed("qubits", low, high)
    return max(low, _fitting(kinds, high)[0].num_qubits), high


def _refuse_crossed(what: str, low: int, high: int) -> None:
    if low > high:
        raise UsageError(f"min_{what}={low} is above max_{what}={high}, so no circuit fits. Exchange them.")


def _fitting(kinds: Sequence[Gate], width: int) -> list[Gate]:
    if kinds[0].num_qubits > width:
        raise UsageError(
            f"No gate fits a width of {width}: the narrowest, {kinds[0].name!r}, needs {kinds[0].num_qubits} "
            "qubits. Allow more qubits, or add a narrower gate."
        )
    return [kind for kind in kinds if kind.num_qubits <= width]


@st.composite
def _circuits(
    draw: st.DrawFn,
    widths: st.SearchStrategy[int],
    min_qubits: int | None,
    min_depth: int,
    max_depth: int,
    kinds: Sequence[Gate],
    angles: st.SearchStrategy[float],
    num_clbits: int,
) -> QuantumCircuit:
    width = draw(widths)
    # To lower the width itself, the shrinker would have to renumber the qubits of all gates in one move.
    keeps_idle = min_qubits is None or draw(st.booleans())
    steps = _steps(st.sampled_from(_fitting(kinds, width)), width, angles)
    steps = _dynamic_steps(steps, num_clbits) if num_clbits else steps
    drawn = draw_list(draw, steps, min_depth, min(MAX_GATES, max_depth * width))
    kept = _within_depth(drawn, width, min_depth, max_depth)
    busy = {qubit for step in kept for qubit in step.qubits}
    idle = [qubit for qubit in range(width) if qubit not in busy]
    num_idle = len(idle) if keeps_idle else max(0, (min_qubits or 0) - len(busy))
    qubits = sorted([*busy, *idle[:num_idle]])
    circuit = DrawnCircuit(len(qubits), num_clbits, name="drawn")
    for step in kept:
        circuit.append(step.gate, [qubits.index(qubit) for qubit in step.qubits], step.clbits, copy=False)
    return circuit


@st.composite
def _steps(
    draw: st.DrawFn, kinds: st.SearchStrategy[Gate], width: int, angles: st.SearchStrategy[float]
) -> _Step:
    kind = draw(kinds)
    qubits = draw_qubits(draw, kind.num_qubits, width)
    values = [draw(angles) for _ in kind.params]
    for value in values:
        if not (isinstance(value, numbers.Real) and math.isfinite(value)):
            raise UsageError(
                f"angles gave {shown(value)}. Give a strategy of finite numbers, such as angles()."
            )
    return _Step(kind.base_class(*map(float, values)), qubits)  # type: ignore[arg-type]


@st.composite
def _dynamic_steps(draw: st.DrawFn, steps: st.SearchStrategy[_Step], num_clbits: int) -> _Step:
    # Every use makes the same draws, so that the shrinker can turn one into another.
    use, step = draw(st.sampled_from(_USES)), draw(steps)
    clbit, value = draw(st.integers(0, num_clbits - 1)), 1 - draw(st.integers(0, 1))
    if use == "gate":
        return step
    if use in ("measure", "reset"):
        return (
            _Step(Measure(), step.qubits[:1], (clbit,))
            if use == "measure"
            else _Step(Reset(), step.qubits[:1])
        )
    width = len(step.qubits)
    then = DrawnCircuit(width, name="then").compose(step.gate, range(width), inplace=False)
    otherwise = (
        DrawnCircuit(width, name="otherwise").compose(_STANDARD["h"], [0], inplace=False)
        if use == "if else"
        else None
    )
    return _Step(IfElseOp((ClassicalRegister(num_clbits, "c")[clbit], value), then, otherwise), step.qubits)


def _within_depth(steps: Sequence[_Step], width: int, min_depth: int, max_depth: int) -> list[_Step]:
    """Leave out steps that go too deep, and move the last ones to the deepest qubit if depth is lacking."""
    depths, kept = [0] * width, []
    for position, (gate, qubits, clbits) in enumerate(steps):
        deepest = depths.index(max(depths))
        if depths[deepest] + len(steps) - position <= min_depth and deepest not in qubits:
            qubits = [deepest, *qubits[1:]]
        depth = 1 + max(depths[qubit] for qubit in qubits)
        if depth <= max_depth:
            kept.append(_Step(gate, qubits, clbits))
            for qubit in qubits:
                depths[qubit] = depth
    return kept
