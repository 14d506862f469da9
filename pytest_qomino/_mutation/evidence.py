"""Find an input on which a mutant shows, and a check that catches it. Each check is tried first."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, Statevector

import pytest_qomino
from pytest_qomino._mutation.comparing import Mixture, distance, output

_STATES = {letter: Statevector.from_label(letter).data for letter in "01+-rl"}
_MAX_LISTED = 8
_MAX_INPUTS_TRIED = 4
_VISIBLE = 1e-4
_DIGITS = 6

_Expected = tuple[str, tuple[Any, ...], dict[str, Any]]
"""The name of a kind of expectation with its arguments. Without a name, a state."""


class Target(NamedTuple):
    """How a check can name a circuit.

    Attributes:
        expression: None if the test never holds the circuit, and no call is known that builds it.
        module: That of the function that it calls. Without one, it holds only at the end of `test`.
        taken_names: The globals of the test's file. A function that imports one can no longer read it.
    """

    test: str
    expression: str | None
    module: str | None
    taken_names: Collection[str]


def find(
    original: QuantumCircuit,
    mutated: QuantumCircuit,
    target: Target,
    *,
    values: Mapping[str, float],
    lost: Sequence[str],
) -> dict[str, Any] | None:
    """`values` are those of the original's parameters. The mutant lacks the `lost` ones."""
    found = None
    shown = {"test": target.test, "circuit": target.expression, "input": None, "check": None}
    for label, right, wrong in itertools.islice(_telling_inputs(original, mutated), _MAX_INPUTS_TRIED):
        found = found or shown | {"input": label}
        if target.expression is None:
            return found
        for expected in _expectations(right, wrong, original):
            if _outcome(original, expected, label) == "pass" and _outcome(mutated, expected, label) == "bug":
                settings = {"initial": label if label.strip("0") else None, "parameters": values}
                return shown | {"input": label, "check": _text(expected, target, settings, lost)}
    if target.expression is not None and _a_snapshot_tells(original, mutated):
        check = _text(("Snapshot", (), {}), target, {}, lost)
        return (found or shown) | {"check": f"{check}  # Store it with --qomino-update-snapshots."}
    return found


def _a_snapshot_tells(original: QuantumCircuit, mutated: QuantumCircuit) -> bool:
    """A snapshot compares as `Equivalent` does."""
    same: _Expected = "Equivalent", (original,), {}
    return _outcome(original, same, None) == "pass" and _outcome(mutated, same, None) == "bug"


def _telling_inputs(
    original: QuantumCircuit, mutated: QuantumCircuit
) -> Iterator[tuple[str, Mixture, Mixture]]:
    if (width := original.num_qubits) != mutated.num_qubits:
        return
    labels = ["0" * width, "+" * width, "1" * width, "r" * width]
    labels += ["0" * (width - 1 - qubit) + letter + "0" * qubit for letter in "1+" for qubit in range(width)]
    labels += ["+" * (width - 1 - qubit) + letter + "+" * qubit for letter in "01" for qubit in range(width)]
    for label in dict.fromkeys(labels):
        inputs = [_STATES[letter] for letter in reversed(label)]
        right, wrong = output(original, inputs), output(mutated, inputs)
        if right is None or wrong is None:
            return
        if distance(right, wrong) > _VISIBLE:
            yield label, right, wrong


def _expectations(right: Mixture, wrong: Mixture, circuit: QuantumCircuit) -> Iterator[_Expected]:
    """Yield what holds for the right output, the easiest to read first."""
    width = circuit.num_qubits
    if "measure" in circuit.count_ops():
        chances = {
            f"{k:0{circuit.num_clbits}b}": float(np.linalg.norm(v) ** 2) for k, v in sorted(right.items())
        }
        likely = {outcome: round(chance, _DIGITS) for outcome, chance in chances.items() if chance > 1e-12}
        if len(likely) <= 2 * _MAX_LISTED:
            yield "Distribution", (likely,), {}
    elif len(right) == 1 and right.get(0, np.empty((0, 0))).shape[1] == 1:
        vector = right[0][:, 0]
        if label := _label(vector, width):
            yield "", (label,), {}
        elif len(indices := np.flatnonzero(np.abs(vector) > 1e-7)) <= _MAX_LISTED:
            vector = vector * abs(vector[indices[0]]) / vector[indices[0]]
            yield "", ({f"{index:0{width}b}": _number(vector[index]) for index in indices},), {}
    for label in _paulis(width):
        mean = _mean(label, right)
        if abs(mean - _mean(label, wrong)) > 10 * _VISIBLE:
            yield "Expectation", (label, round(mean, _DIGITS) + 0.0), {"atol": _VISIBLE}
            return


def _label(vector: np.ndarray, width: int) -> str | None:
    letters = ""
    for _ in range(width):
        rest = {letter: state.conj() @ vector.reshape(2, -1) for letter, state in _STATES.items()}
        letter = next((letter for letter, left in rest.items() if np.linalg.norm(left) > 1 - 1e-9), None)
        if letter is None:
            return None
        letters, vector = letters + letter, rest[letter]
    return letters


def _number(value: complex) -> float | complex:
    real, imaginary = (round(float(part), _DIGITS) + 0.0 for part in (value.real, value.imag))
    return complex(real, imaginary) if imaginary else real


def _paulis(width: int) -> Iterator[str]:
    for weight in (1, 2):
        for places in itertools.combinations(range(width), weight):
            for letters in itertools.product("ZXY", repeat=weight):
                by_place = dict(zip(places, letters, strict=True))
                yield "".join(by_place.get(place, "I") for place in range(width))
    yield from (letter * width for letter in "ZXY")


def _mean(label: str, mixture: Mixture) -> float:
    matrix = Pauli(label).to_matrix(sparse=True)
    return float(sum(np.vdot(states, matrix @ states).real for states in mixture.values()))


def _outcome(circuit: QuantumCircuit, expected: _Expected, initial: str | None) -> str | None:
    name, arguments, keywords = expected
    try:
        made = getattr(pytest_qomino, name)(*arguments, **keywords) if name else arguments[0]
        return pytest_qomino.check(circuit, made, initial=initial).outcome
    except pytest_qomino.UsageError:
        return None


def _text(expected: _Expected, target: Target, settings: Mapping[str, Any], lost: Sequence[str]) -> str:
    """A check refuses a value for a parameter that is `lost` with the mutant, so it asks for those first."""
    assert target.expression is not None
    kind, arguments, keywords = expected
    if target.module is None:
        lines, circuit = [f"# At the end of {target.test}:"], target.expression
    else:
        function, _, rest = target.expression.partition("(")
        line, names = _imported(target.module, [function], target.taken_names)
        lines, circuit = [line], f"{names[function]}({rest}"
    line, names = _imported("pytest_qomino", [*filter(None, [kind]), "qomino_assert"], target.taken_names)
    text = ", ".join([*map(repr, arguments), *(f"{key}={value!r}" for key, value in keywords.items())])
    texts = [circuit, f"{names[kind]}({text})" if kind else text]
    texts += [f"{name}={value!r}" for name, value in settings.items() if value]
    lines += [line, *(f"assert {circuit}.has_parameter({parameter!r})" for parameter in lost)]
    return "\n".join([*lines, f"{names['qomino_assert']}({', '.join(texts)})"])


def _imported(module: str, names: list[str], taken: Collection[str]) -> tuple[str, dict[str, str]]:
    """Return an import that binds no name that is `taken`, and what it calls each of `names`."""
    if any(name in taken for name in names) and module.partition(".")[0] not in taken:
        return f"import {module}", {name: f"{module}.{name}" for name in names}
    aliases = {name: name for name in names}
    for name in names:
        while aliases[name] in taken:
            aliases[name] += "_"
    listed = (name if alias == name else f"{name} as {alias}" for name, alias in aliases.items())
    return f"from {module} import {', '.join(listed)}", aliases
