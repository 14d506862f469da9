"""How likely each row of a truth table is to come out right."""

from collections.abc import Mapping, Sequence

import numpy as np

from pytest_qomino._boolean.circuits.machine import Machine
from pytest_qomino._boolean.circuits.running import run
from pytest_qomino._boolean.circuits.transitions import Entangled
from pytest_qomino._boolean.comparing import TIGHT
from pytest_qomino._boolean.functions.algebra import Algebra, Function
from pytest_qomino._boolean.functions.columns import Columns, as_array, columns_of
from pytest_qomino._boolean.functions.polynomials import Polynomials
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.steps import Step, count_gates

_MAX_LOSS = 1e-7
_MAX_ROW_GATES = 1_000_000


def chances_of_rows(
    steps: Sequence[Step], starts: Sequence[int], readout: Readout, rows: Mapping[int, int]
) -> list[float]:
    """Return for each row the chance that its input on `starts` gives its output, or raise `Unfit`."""
    inputs, outputs = list(rows), list(rows.values())
    algebra = Columns(columns_of(inputs, len(starts)), len(rows), ones=())
    chances = _chances(algebra, steps, starts, readout, outputs)
    if not algebra.num_results:
        return chances.tolist()
    if len(rows) * count_gates(steps) > _MAX_ROW_GATES:
        raise Unfit
    return [_chance_by_results(steps, starts, readout, row) for row in rows.items()]


def _ended(
    algebra: Algebra, steps: Sequence[Step], start: Mapping[int, Function], readout: Readout
) -> tuple[Machine, dict[int, Function]]:
    """Return the machine after the steps, and the value at each place of the output that is classical."""
    machine = Machine(algebra, start, algebra.true, TIGHT)
    clbits = run(machine, steps)
    machine.drop_angles(readout.wires.values())
    if machine.loss > _MAX_LOSS:
        raise Entangled
    bits = {place: clbits.get(clbit, algebra.false) for place, clbit in readout.clbits.items()}
    bits |= {
        place: machine.bit(wire) for place, wire in readout.wires.items() if wire not in machine.clusters
    }
    return machine, bits


def _chances(
    algebra: Columns, steps: Sequence[Step], starts: Sequence[int], readout: Readout, outputs: list[int]
) -> np.ndarray:
    machine, bits = _ended(algebra, steps, dict(zip(starts, algebra.inputs, strict=True)), readout)
    wanted, size = columns_of(outputs, readout.width), len(outputs)
    is_right = algebra.all_of(algebra.negated(bit ^ wanted[place]) for place, bit in bits.items())
    chances = as_array(is_right, size).astype(float)
    for cluster in dict.fromkeys(machine.clusters.values()):
        places = {wire: place for place, wire in readout.wires.items() if wire in cluster.wires}
        if places:
            cases = np.argmax([as_array(condition, size) for condition in cluster.conditions], axis=0)
            values = sum(
                as_array(wanted[one], size).astype(int) << k for k, one in enumerate(places.values())
            )
            chances *= cluster.chances(list(places))[cases, values]
    return chances


def _chance_by_results(
    steps: Sequence[Step], starts: Sequence[int], readout: Readout, row: tuple[int, int]
) -> float:
    """Return 1 or 0 for a row that is right, or wrong, whatever its measurements give."""
    algebra, (value, output) = Polynomials(0), row
    start = {wire: algebra.constant(value >> place & 1) for place, wire in enumerate(starts)}
    _, bits = _ended(algebra, steps, start, readout)
    errors = {bit ^ algebra.constant(output >> place & 1) for place, bit in bits.items()}
    if algebra.true in errors:
        return 0.0
    if len(bits) == readout.width and errors == {algebra.false}:
        return 1.0
    raise Unfit
