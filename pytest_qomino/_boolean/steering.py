"""Use small decision diagrams to find inputs that chance would miss."""

import contextlib
import itertools
from collections.abc import Collection, Iterator
from typing import Any

from pytest_qomino._boolean.circuits.machine import Machine
from pytest_qomino._boolean.circuits.running import run
from pytest_qomino._boolean.comparing import TIGHT, Task
from pytest_qomino._boolean.functions.algebra import Function
from pytest_qomino._boolean.functions.columns import columns_of
from pytest_qomino._boolean.functions.diagrams import Diagrams, within_memory
from pytest_qomino._boolean.orders import orders
from pytest_qomino._boolean.paths import Tracer
from pytest_qomino._core.errors import Unfit

_SMALL_DIAGRAMS = 2**20
_INPUTS_FOR_A_GATE = 8
_NODES_FOR_A_BIT = 8


def within_domain(task: Task, proposals: Iterator[int], count: int) -> tuple[Iterator[int], bool]:
    """Return the proposals, changed so that `where` admits them. If it admits few: all those, and True."""
    with within_memory():
        algebra = Diagrams(orders(task)[0], _SMALL_DIAGRAMS)
        domain = Tracer(task.specification, algebra).domain()
    if algebra.count(domain) <= 2 * count:
        return iter(algebra.points(domain)), True
    return _steered(proposals, algebra, domain, count), False


def firing(task: Task, gates: Collection[int]) -> list[int]:
    """Return admitted inputs that are likely to fire these gates. Some may have none."""
    specification, inputs = task.specification, list[int]()
    algebra = _RoughDiagrams(orders(task)[0], _SMALL_DIAGRAMS)
    domain = algebra.true
    with contextlib.suppress(Unfit), within_memory():
        domain = Tracer(specification, algebra).domain()

    def listen(gate: int, condition: Function) -> None:
        if gate in gates and (condition := condition & domain) != algebra.false:
            inputs.extend(algebra.any_point(condition).bits for _ in range(_INPUTS_FOR_A_GATE))

    algebra.is_rough = True
    machine = Machine(algebra, dict(zip(task.input_wires, algebra.inputs, strict=True)), algebra.true, TIGHT)
    with contextlib.suppress(Unfit), within_memory():
        run(machine, task.steps, listen)
    return list(filter(specification.admits, dict.fromkeys(inputs)))


class _RoughDiagrams(Diagrams):
    """Once it `is_rough`, a wire whose function is large is taken to hold 0. That serves only for guesses."""

    is_rough = False

    def stored(self, function: Any) -> Function:
        if self.is_rough and function.node_count() > _NODES_FOR_A_BIT * (len(self.inputs) + 1):
            return self.false
        return self.watched(function)


def _steered(proposals: Iterator[int], algebra: Diagrams, domain: Function, count: int) -> Iterator[int]:
    while True:
        columns = columns_of(list(itertools.islice(proposals, count)), len(algebra.inputs))
        yield from columns_of(algebra.steered(columns, count, domain), count)
