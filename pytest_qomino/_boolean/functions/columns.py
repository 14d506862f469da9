"""Boolean functions on a list of inputs. Each is a Python integer, with one bit for each row of the list."""

import random
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from pytest_qomino._boolean.functions.algebra import Algebra

_MAX_BITS_IN_A_SUM = 2**28
_ROWS_AT_A_TIME = 8192


class Columns(Algebra):
    """The measurements in `ones` give 1 and all others 0. Without `ones`, each row has results of its own."""

    def __init__(
        self, inputs: Sequence[int], num_rows: int, ones: Collection[Hashable] | None = None
    ) -> None:
        super().__init__()
        self.num_rows, self._all_rows = num_rows, (1 << num_rows) - 1
        self.true, self.false, self.inputs = self._all_rows, 0, inputs
        self.max_terms = max(128, _MAX_BITS_IN_A_SUM // num_rows)
        self._variables, self._ones = list(inputs), ones
        self._random = random.Random(0)
        self._rows_of_ones = self._random_rows() & self._random_rows() & self._random_rows()

    def _random_rows(self) -> int:
        return self._random.getrandbits(self.num_rows)

    def _new_result(self, measurement: Hashable) -> int:
        if self._ones is None:
            column = self._random_rows() | self._rows_of_ones
        else:
            column = self._all_rows if measurement in self._ones else 0
        self._variables.append(column)
        return column

    def _fixed(self, function: Any, variables: Sequence[int], bit: int) -> int:
        for variable in variables:
            column = self._variables[variable]
            function &= column if bit else column ^ self._all_rows
        return function

    def _any_assignment(self, function: Any) -> int:
        row = function & -function
        return sum(1 << variable for variable, column in enumerate(self._variables) if column & row)

    def _values(self, functions: Iterable[Any], assignment: int) -> list[bool]:
        rows = self._all_rows
        for variable in range(len(self._variables)):
            rows = self._fixed(rows, [variable], assignment >> variable & 1)
        return [bool(function & rows) for function in functions]


def columns_of(rows: Sequence[int], width: int) -> list[int]:
    """Return a column for each of the lowest `width` bits of the rows. Columns give rows the same way."""
    size, parts = (width + 7) // 8, []
    for start in range(0, len(rows), _ROWS_AT_A_TIME):
        chunk = rows[start : start + _ROWS_AT_A_TIME]
        packed = b"".join([row.to_bytes(size, "little") for row in chunk])
        by_byte = np.frombuffer(packed, dtype=np.uint8).reshape(len(chunk), size).T.copy()
        by_bit = [np.packbits(by_byte & (1 << bit), axis=1, bitorder="little") for bit in range(8)]
        parts.append(np.stack(by_bit, axis=1).reshape(8 * size, (len(chunk) + 7) // 8)[:width])
    return [int.from_bytes(column.tobytes(), "little") for column in np.hstack(parts)]


def as_array(column: Any, num_rows: int) -> np.ndarray:
    """Return a column as an array of zeros and ones."""
    packed = np.frombuffer(column.to_bytes((num_rows + 7) // 8, "little"), dtype=np.uint8)
    return np.unpackbits(packed, count=num_rows, bitorder="little")
