"""Put back together the Toffolis and the like that were taken apart into gates on one or two qubits.

Taken one by one, those gates leave phases that cancel only in a large sum. Together they leave none.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from pytest_qomino._boolean.circuits.matrices import ZERO, Matrix, array_of, matrix_of
from pytest_qomino._exact.steps import Gate

_MAX_WIRES = 3
_NOTHING = np.eye(2**_MAX_WIRES, dtype=complex).tobytes()


@dataclass(eq=False)
class _Stretch:
    """Gates since one made a superposition. `product` is their matrix, with the first wire lowest."""

    wires: list[int] = field(default_factory=list)
    gates: list[tuple[int, Gate]] = field(default_factory=list)
    product: bytes = _NOTHING
    is_monomial: bool = False

    def takes(self, gate: Gate, matrix: Matrix) -> bool:
        """Once the superposition is undone, only gates on its wires that may undo its phases join."""
        if self.is_monomial:
            return matrix.is_monomial and set(gate.wires) <= set(self.wires)
        return len({*self.wires, *gate.wires}) <= _MAX_WIRES

    def joined(self) -> list[tuple[int, Gate]]:
        if not self.is_monomial:
            return self.gates
        size = 2 ** len(self.wires)
        return [(self.gates[0][0], Gate(array_of(self.product)[:size, :size], tuple(self.wires)))]


def rejoined(gates: Sequence[Gate]) -> Iterator[tuple[int, Gate]]:
    """Yield gates with the same product, each with the number of the one with which it begins."""
    open_on: dict[int, _Stretch] = {}

    def close(stretch: _Stretch) -> list[tuple[int, Gate]]:
        for wire in stretch.wires:
            del open_on[wire]
        return stretch.joined()

    for number, gate in enumerate(gates):
        met = list(dict.fromkeys(open_on[wire] for wire in gate.controls + gate.wires if wire in open_on))
        matrix = matrix_of(gate.matrix)
        superposed = [stretch for stretch in met if not stretch.is_monomial]
        stretch = next(iter(superposed or met), None)
        if stretch is not None and (gate.controls or len(superposed) > 1 or not stretch.takes(gate, matrix)):
            stretch = None
        for other in met:
            if other is not stretch:
                yield from close(other)
        if stretch is None and (matrix.is_monomial or len(gate.wires) > _MAX_WIRES):
            yield number, gate
            continue
        stretch = stretch or _Stretch()
        stretch.wires += [wire for wire in gate.wires if wire not in stretch.wires]
        stretch.gates.append((number, gate))
        open_on.update(dict.fromkeys(gate.wires, stretch))
        places = tuple(map(stretch.wires.index, gate.wires))
        stretch.product, stretch.is_monomial, has_phases = _extended(stretch.product, matrix.entries, places)
        if stretch.is_monomial and not has_phases:
            yield from close(stretch)
    for stretch in list(dict.fromkeys(open_on.values())):
        yield from close(stretch)


@functools.lru_cache(maxsize=4096)
def _extended(product: bytes, entries: bytes, places: tuple[int, ...]) -> tuple[bytes, bool, bool]:
    """Return the product after one more gate, whether it keeps basis states, and if their phases differ."""
    axes, first = [_MAX_WIRES - 1 - place for place in reversed(places)], range(len(places))
    tensor = np.moveaxis(array_of(product).reshape(*[2] * _MAX_WIRES, -1), axes, first)
    tensor = (array_of(entries) @ tensor.reshape(2 ** len(places), -1)).reshape(tensor.shape)
    array = np.moveaxis(tensor, first, axes).reshape(2**_MAX_WIRES, -1)
    nonzero = array[np.abs(array) > ZERO]
    return array.tobytes(), len(nonzero) == len(array), bool(np.abs(nonzero - nonzero[0]).max() > ZERO)
