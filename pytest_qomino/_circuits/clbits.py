"""The argument `clbits=`."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import ClassicalRegister, Clbit

from pytest_qomino._circuits.qubit_names import keys_in_name_order
from pytest_qomino._core.errors import UsageError, is_whole, shown, suggestion
from pytest_qomino._core.message import plural


def read_clbits(given: object, known: Sequence[int], circuit: QuantumCircuit | None) -> tuple[int, ...]:
    """Return the indices that `given` names, all among the `known`. Counts come with no `circuit`."""
    indices = tuple(_indices(given, circuit))
    if not indices:
        raise UsageError("clbits is empty, so nothing would be checked. Name a clbit, or leave it out.")
    for index, times in Counter(indices).items():
        if index not in known:
            owner = "the counts have" if circuit is None else "the circuit has"
            raise UsageError(
                f"clbits names clbit {index}, but {owner} {plural(len(known), 'clbit')}. They count from 0,"
                " the rightmost bit."
            )
        if times > 1:
            raise UsageError(f"clbits={shown(given)} names clbit {index} twice. Name each once.")
    return indices


def _indices(given: Any, circuit: QuantumCircuit | None) -> Iterator[int]:
    if is_whole(given, -math.inf):
        yield int(given)
    elif isinstance(given, (Clbit, ClassicalRegister, str)):
        if circuit is None:
            raise UsageError(
                f"clbits holds {shown(given)}, but counts do not say where that lies. Give indices, with 0"
                " for the rightmost bit."
            )
        yield from _in_circuit(given, circuit)
    elif isinstance(given, Iterable) and not isinstance(given, (bytes, Set, Mapping)):
        for item in given:
            yield from _indices(item, circuit)
    else:
        raise UsageError(
            f"clbits holds {shown(given)}. Give clbit indices, Clbits, classical registers or their names, in"
            " a list: the first is the rightmost bit."
        )


def _in_circuit(given: Clbit | ClassicalRegister | str, circuit: QuantumCircuit) -> list[int]:
    index_of = {clbit: index for index, clbit in enumerate(circuit.clbits)}
    if isinstance(given, str):
        named = keys_in_name_order(circuit) or {
            register.name: [index_of[clbit] for clbit in register] for register in circuit.cregs
        }
        if given not in named:
            raise UsageError(
                f"clbits names the register {given!r}, but the circuit has {shown(list(named))}."
                f"{suggestion(given, named)} Give one of those, or indices."
            )
        return named[given]
    clbits = [given] if isinstance(given, Clbit) else list(given)
    if not all(clbit in index_of for clbit in clbits):
        raise UsageError(f"clbits names {given}, which is not in the circuit. Give its index.")
    return [index_of[clbit] for clbit in clbits]
