"""A test suite as selection sees it: costs, covered statements and past faults."""

import math
import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import count
from numbers import Real
from typing import Any

import numpy as np

from isingcore import UsageError
from isingcore.internal.files import PathLike
from isingcore.internal.packages import naming_packages
from qtcs._incidence import Floats, Incidence, Ints
from qtcs._readers import read_records
from qtcs._readers.records import Records, own_fault

MAX_TOTAL_COST = 1e100


class Suite:
    """Tests with their costs, the statements that they cover and the past faults that they exposed.

    Args:
        costs: One finite number of at least 0 for each test, in any unit.
        covers: For each test, the statements that it covers, as hashable values of any kind. A boolean
            array or a scipy sparse matrix with one row for each test works too.
        faults: For each test, the past faults that it exposed. A bare flag (0 or 1) says only that the test
            once failed, so each flagged test counts as the only one to expose a fault of its own.
        ids: A distinct name for each test. The default is its position from 0.

    `costs`, `covers` and `faults` may also be dictionaries by test id; `faults` may then leave tests out.
    The four arguments can be read back as attributes, as can `num_tests` and `total_cost`.

    Examples:
        >>> from qtcs import Suite
        >>> suite = Suite(costs=[3, 1, 1], covers=[{"a", "b"}, {"a"}, {"b"}], faults=[[], ["bug"], []])
        >>> suite
        <Suite of 3 tests, 2 statements and 1 faults, costing 5>
    """

    def __init__(
        self,
        costs: Iterable[float] | Mapping[Any, float],
        covers: Any,
        faults: Iterable[Any] | Mapping[Any, Any] | None = None,
        ids: Iterable[Hashable] | None = None,
    ) -> None:
        if ids is None:
            ids = next((values for values in (costs, covers) if isinstance(values, Mapping)), None)
        self._ids = _distinct(range(len(costs := _listed("costs", costs))) if ids is None else ids)
        self._costs = _checked_costs(_aligned("costs", costs, self._ids), self._ids)
        statements, self._statement_names = _matrix("covers", covers, self._ids)
        self._faults, self._fault_names = _matrix("faults", _fault_rows(faults, self._ids), self._ids)
        self._requirements = statements.beside(self._faults)  # Statements first, then faults.

    @classmethod
    @naming_packages()
    def load(cls, path: PathLike, *, junit: PathLike | Iterable[PathLike] = ()) -> "Suite":
        """Read a suite from JSON, a CSV coverage matrix, a coverage.py data file or per-test LCOV.

        Durations in the `junit` reports replace the costs, and their failures join the past faults. Where
        nothing gives costs, each test costs 1.
        """
        records = read_records(path, [junit] if isinstance(junit, str | os.PathLike) else list(junit))
        for message in records.warnings:
            warnings.warn(message, stacklevel=2)
        return suite_of(records)

    @property
    def ids(self) -> tuple[Any, ...]:
        return self._ids

    @property
    def costs(self) -> Floats:
        return self._costs

    @cached_property
    def covers(self) -> tuple[frozenset[Any], ...]:
        names, size = self._statement_names, self.num_statements
        rows = (self._requirements[test].tolist() for test in range(len(self)))
        return tuple(frozenset(names[column] for column in row if column < size) for row in rows)

    @cached_property
    def faults(self) -> tuple[frozenset[Any], ...]:
        rows = (self._faults[test].tolist() for test in range(len(self)))
        return tuple(frozenset(self._fault_names[column] for column in row) for row in rows)

    @property
    def num_tests(self) -> int:
        return len(self._ids)

    @property
    def num_statements(self) -> int:
        """How many statements at least one test covers."""
        return len(self._statement_names)

    @property
    def num_faults(self) -> int:
        """How many distinct past faults there are."""
        return len(self._fault_names)

    @property
    def num_fault_tests(self) -> int:
        """How many tests exposed at least one past fault."""
        return int(np.count_nonzero(self._faults.sizes))

    @cached_property
    def total_cost(self) -> float:
        return math.fsum(self._costs)

    def __len__(self) -> int:
        return len(self._ids)

    def __repr__(self) -> str:
        return (
            f"<Suite of {self.num_tests} tests, {self.num_statements} statements "
            f"and {self.num_faults} faults, costing {self.total_cost:g}>"
        )


def suite_of(records: Records) -> Suite:
    if not records.ids:
        raise UsageError(f"{records.path} holds no tests. Check that the run which wrote it ran some.")
    costs = [1] * len(records.ids) if records.costs is None else records.costs
    try:
        return Suite(costs=costs, covers=records.covers, faults=records.faults, ids=records.ids)
    except UsageError as error:
        raise UsageError(f"{records.path}: {error}") from None


def _listed(name: str, values: object) -> list[Any]:
    if isinstance(values, str | bytes | set | frozenset) or not isinstance(values, Iterable):
        raise UsageError(f"{name} must be a list with one entry for each test, not {type(values).__name__}.")
    return values.tolist() if isinstance(values, np.ndarray) and values.ndim == 1 else list(values)


def _distinct(ids: Iterable[Hashable]) -> tuple[Any, ...]:
    listed = _listed("ids", ids)
    try:
        repeated = [name for name, times in Counter(listed).items() if times > 1]
    except TypeError as error:
        raise UsageError(f"Test ids must be hashable, such as strings or integers: {error}.") from None
    if repeated:
        raise UsageError(f"The test id {repeated[0]!r} occurs more than once. Give each test its own id.")
    return tuple(listed)


def _aligned(name: str, values: object, ids: tuple[Any, ...], default: object = None) -> list[Any]:
    """Return one of `values` for each test, in the order of `ids`."""
    if isinstance(values, Mapping):
        known = set(ids)
        for key in values:
            if key not in known:
                raise UsageError(f"{name} names the test {key!r}, which is not in the suite. Check its id.")
        if default is None:
            for key in ids:
                if key not in values:
                    raise UsageError(f"{name} has no entry for the test {key!r}. Give one for each test.")
        return [values.get(key, default) for key in ids]
    listed = _listed(name, values)
    _check_length(name, len(listed), ids)
    return listed


def _check_length(name: str, length: int, ids: tuple[Any, ...]) -> None:
    if length != len(ids):
        raise UsageError(f"{name} has {length} entries for {len(ids)} tests. Give one for each test.")


def _checked_costs(costs: list[Any], ids: tuple[Any, ...]) -> Floats:
    limit = MAX_TOTAL_COST / max(1, len(ids))
    for test, cost in zip(ids, costs, strict=True):
        number: Any = float(cost) if isinstance(cost, Decimal) else cost
        is_number = isinstance(number, Real)
        if not is_number or not 0 <= number < math.inf:
            raise UsageError(f"The cost of test {test!r} is {cost!r}. Give a finite number of at least 0.")
        if limit < number:
            raise UsageError(f"The cost of test {test!r} is above {limit:g}. Use a larger unit.")
    result = np.array(costs, np.float64)
    result.flags.writeable = False
    return result


def _is_matrix(rows: object) -> bool:
    return hasattr(rows, "tocsr") or (isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype == bool)


def _fault_rows(faults: object, ids: tuple[Any, ...]) -> Any:
    if _is_matrix(faults):
        return faults
    rows = _aligned("faults", {} if faults is None else faults, ids, default=())
    for position, row in enumerate(rows):
        if isinstance(row, Real | np.bool_):
            if row not in (0, 1):
                raise UsageError(
                    f"faults has {row!r} for the test {ids[position]!r}. Give a flag (0 or 1), "
                    f"or a list of the faults that the test exposed, such as [{row!r}]."
                )
            rows[position] = [own_fault(ids[position])] if row else ()
    return rows


def _matrix(name: str, rows: Any, ids: tuple[Any, ...]) -> tuple[Incidence, Sequence[Any]]:
    """Number the values in `rows`; return the numbered rows, and the value of each number."""
    if hasattr(rows, "columns"):
        raise UsageError(f"{name} is a data frame. Pass frame.to_numpy(dtype=bool), one row for each test.")
    if _is_matrix(rows):
        _check_length(name, rows.shape[0], ids)
        return _from_matrix(rows)
    numbers: dict[Any, int] = defaultdict(count().__next__)
    numbered: list[Ints] = []
    listed = _aligned(name, rows, ids)
    for test, row in zip(ids, listed, strict=True):
        try:
            if isinstance(row, str | bytes | Mapping):
                raise TypeError(f"it is a {type(row).__name__}")
            values = set(row.tolist() if isinstance(row, np.ndarray) else row)
        except TypeError as error:
            raise UsageError(
                f"{name} for the test {test!r} must be a list or set of hashable values: {error}."
            ) from None
        numbered.append(np.fromiter(map(numbers.__getitem__, values), np.int32, len(values)))
    if len(numbers) <= 2 and numbers.keys() <= {0, 1} and _are_flags(listed, numbered):
        raise UsageError(
            f"{name} looks like a matrix of 0s and 1s. Pass numpy.array({name}, dtype=bool) if it is one; "
            "otherwise list each value once for each test."
        )
    return Incidence.from_rows(numbered, len(numbers)), list(numbers)


def _are_flags(rows: list[Any], numbered: list[Ints]) -> bool:
    widths = {len(row) if hasattr(row, "__len__") else 0 for row in rows}
    return len(widths) == 1 and widths.pop() > min(map(len, numbered))


def _from_matrix(rows: Any) -> tuple[Incidence, Sequence[Any]]:
    if isinstance(rows, np.ndarray):
        matrix = Incidence.from_rows([np.flatnonzero(row) for row in rows], rows.shape[1])
    else:
        sparse = rows.tocsr(copy=True)
        sparse.sum_duplicates()
        sparse.eliminate_zeros()
        entries = sparse.indices.astype(np.int32, copy=False)
        matrix = Incidence(sparse.indptr.astype(np.int64), entries, sparse.shape[1])
    used = np.flatnonzero(matrix.column_counts())
    if len(used) < matrix.num_columns:
        matrix = matrix.submatrix(np.arange(len(matrix)), used)
    return matrix, used.tolist()
