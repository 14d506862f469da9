"""The columns that an encoding weighs, read from a CSV or from arrays and checked."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isingcore.internal.arrays import Array, finite_array
from isingcore.internal.errors import UsageError, flag, number, unknown
from isingcore.internal.files import PathLike
from isingcore.internal.grid import column_key
from isingcore.internal.ids import no_ids
from isingcore.internal.table import read_table

SIZE_ATTRIBUTE = "minimization"
WEIGHT_TOLERANCE = 1e-6

Source = PathLike | Mapping[str, Any]
Names = str | Sequence[str]


@dataclass(frozen=True, kw_only=True, eq=False)
class Attributes:
    """One row of `values`, one weight and one role for each name; one column for each id."""

    ids: Sequence[Any]
    names: list[str]
    values: Array
    weights: Array
    is_effectiveness: Array


def read_attributes(
    source: Source,
    *,
    effectiveness: Names,
    cost: Names,
    weights: Mapping[str, float] | None,
    minimization: bool,
    decimal: str | None,
) -> Attributes:
    gains, costs = _names("effectiveness", effectiveness), _names("cost", cost)
    columns = gains + costs
    names = [*columns, SIZE_ATTRIBUTE] if flag("minimization", minimization) else columns
    if not gains or len(names) == len(gains):
        found = ""
        if isinstance(source, str | os.PathLike):
            found = f" The columns of {source} are: {', '.join(read_table(source).header[1:])}."
        raise UsageError(
            "Name at least one effectiveness column and one cost column (or set minimization=true), as in "
            f"effectiveness=rate cost=time. With one side only, all tests or none would be best.{found}"
        )
    keys = [column_key(name) for name in names]
    for name, key in zip(names, keys, strict=True):
        if keys.count(key) > 1:
            raise UsageError(
                f"The attribute {name!r} is named twice. Name it once, as effectiveness or as cost."
            )
    shares = _weights(weights, names)
    ids, values = _from_file(source, columns, decimal) if _is_path(source) else _from_arrays(source, columns)
    for name, column in zip(columns, values, strict=True):
        if float(column.max()) * len(column) > 1e150:
            raise UsageError(
                f"Column {name!r} reaches {column.max():g}, too large to square. Use a larger unit."
            )
    if minimization:
        values.append(np.ones(len(ids)))
    is_effectiveness = np.arange(len(names)) < len(gains)
    return Attributes(
        ids=ids, names=names, values=np.array(values), weights=shares, is_effectiveness=is_effectiveness
    )


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _names(role: str, names: object) -> list[str]:
    listed = [] if names is None else list(names) if isinstance(names, list | tuple) else [names]
    if not all(isinstance(name, str | int) and column_key(str(name)) for name in listed):
        raise UsageError(f"{role}={names!r} must be a column name or a list of them, such as ['time'].")
    return [str(name) for name in listed]


def _weights(weights: Mapping[str, float] | None, names: list[str]) -> Array:
    if weights is None:
        return np.full(len(names), 1 / len(names))
    example = dict.fromkeys(names, round(1 / len(names), 7))
    if not isinstance(weights, Mapping):
        raise UsageError(f"weights={weights!r} must map each attribute to a number, such as {example}.")
    given = {column_key(str(name)): number(f"weights[{name!r}]", value) for name, value in weights.items()}
    if len(given) != len(weights) or set(given) != set(map(column_key, names)):
        raise UsageError(
            f"weights={dict(weights)} must name each attribute once and no other, such as {example}."
        )
    shares = np.array([given[column_key(name)] for name in names])
    total = math.fsum(shares)
    if abs(total - 1) > WEIGHT_TOLERANCE:
        if total:
            example = {
                name: round(float(share) / total, 7) for name, share in zip(names, shares, strict=True)
            }
        raise UsageError(f"The weights sum to {total:g}, not to 1. Try weights={example}.")
    return shares


def _from_file(path: Any, columns: list[str], decimal: str | None) -> tuple[Sequence[Any], list[Array]]:
    table = read_table(path, columns=columns, decimal=decimal)
    if column_key(table.header[0]) in map(column_key, columns):
        raise no_ids(path, table.header[0])
    return table.ids, [table.numbers(name) for name in columns]


def _from_arrays(source: Any, columns: list[str]) -> tuple[Sequence[Any], list[Array]]:
    if not hasattr(source, "keys"):
        raise UsageError(
            f"Tests come as a CSV path, a dict of columns or a DataFrame, not {type(source).__name__}."
        )
    available = {column_key(str(name)): name for name in source}
    values: list[Array] = []
    for name in columns:
        if column_key(name) not in available:
            raise unknown("column", name, map(str, available.values()))
        column = finite_array(f"Column {name!r}", source[available[column_key(name)]], ndim=1)
        if values and len(column) != len(values[0]):
            raise UsageError(
                f"Column {name!r} has {len(column)} values, but {columns[0]!r} has {len(values[0])}."
            )
        if len(negative := np.flatnonzero(column < 0)):
            raise UsageError(f"Column {name!r}, position {negative[0]}: {column[negative[0]]:g} is negative.")
        if not column.any():
            raise UsageError(
                f"Column {name!r} has no value above 0. Fill it in or leave it out of the problem."
            )
        values.append(column)
    if not hasattr(source, "index"):
        return range(len(values[0])), values
    if not source.index.is_unique:
        raise UsageError("The DataFrame's index has duplicate ids. It must name each test once.")
    return source.index.tolist(), values
