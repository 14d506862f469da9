"""The same task with one flag in the X basis, where flipping it only gives a sign.

With no qubit to borrow, Qiskit builds an MCX that puts its target in superposition, and lets that steer all
the controls. Between two H gates on the target, the same gates stay classical.
"""

import math
from dataclasses import replace
from typing import Any

from pytest_qomino._boolean.comparing import Task
from pytest_qomino._circuits.gates import HADAMARD
from pytest_qomino._exact.steps import Gate, GateSequence


def flags_of(task: Task) -> list[str]:
    """Return the registers of one qubit that the function has been seen to return."""
    specification = task.specification
    if specification.garbage:
        return []
    return [name for name, qubits in specification.returned.items() if len(qubits) == 1]


def in_x_basis(task: Task, flag: str) -> Task:
    """Return a task that implies this one. Its function raises if the flag is more than flipped or not.

    A flag that starts in 0 becomes the last argument, so the new task asks more of the circuit.
    """
    old = task.specification
    arguments = {**old.arguments, flag: old.returned[flag]}
    place = list(arguments).index(flag)

    def for_either_bit(function: Any, values: tuple[Any, ...]) -> list[Any]:
        if flag not in old.arguments:
            return [function(*values[:-1])]
        return [function(*values[:place], bit, *values[place + 1 :]) for bit in (0, 1)]

    def unaffected(function: Any, values: tuple[Any, ...]) -> Any:
        first, *others = for_either_bit(function, values)
        if any(other != first for other in others):
            raise ValueError(f"more than {flag} depends on it")
        return first

    def effect(*values: Any) -> dict[str, Any]:
        """Return the changes, with whether the flag flips in the place of its value."""
        before = values[place] if flag in old.arguments else 0
        changes = dict(old.function(*values))
        return changes | {flag: changes.get(flag, before) ^ before}

    def function(*values: Any) -> dict[str, Any]:
        return unaffected(effect, values) | {flag: values[place]}

    def phase(*values: Any) -> Any:
        own = 0 if old.phase is None else unaffected(old.phase, values)
        return own + math.pi * (unaffected(effect, values)[flag] & values[place])

    def where(*values: Any) -> bool:
        return unaffected(lambda *own: old.where is None or bool(old.where(*own)), values)

    (qubit,) = arguments[flag]
    before, after = (GateSequence([Gate(HADAMARD, (wires[qubit],))]) for wires in (task.starts, task.ends))
    new = replace(old, arguments=arguments, function=function, phase=phase, where=old.where and where)
    return replace(task, steps=[before, *task.steps, after], specification=new)
