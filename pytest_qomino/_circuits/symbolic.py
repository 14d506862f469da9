"""A program in whose angles some parameters stay symbols."""

from collections.abc import Mapping
from dataclasses import replace

from pytest_qomino._circuits.binding import name_of
from pytest_qomino._circuits.lowering import Lowering
from pytest_qomino._circuits.operations import unknown_operation
from pytest_qomino._circuits.program import Program


def with_symbols(program: Program, values: Mapping[str, complex]) -> Program:
    """Lower the source of `program` again, with only those parameters bound that have `values`."""
    source = program.source
    given = {one: values[name] for one in source.parameters if (name := name_of(one)) in values}
    circuit = source.assign_parameters(given) if given else source
    lowering = Lowering(circuit, keeps_symbols=True, keeps_opaque=True)
    block = lowering.whole(circuit)
    known = {gate.name for gate in program.opaque}
    for gate in lowering.opaque:
        if gate.name not in known:  # It gets its definition only with its values.
            raise unknown_operation(gate)
    return replace(program, frame=lowering.frame, block=block)
