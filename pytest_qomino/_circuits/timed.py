"""A program in whose angles one parameter, the time, stays a symbol."""

from dataclasses import replace

from pytest_qomino._circuits.binding import Binding, name_of
from pytest_qomino._circuits.lowering import Lowering
from pytest_qomino._circuits.program import Program
from pytest_qomino._core.errors import LimitError, UsageError


def with_symbolic_time(program: Program, binding: Binding, time: str) -> Program:
    """Lower the source of `program` again, with every parameter bound but the one that is called `time`."""
    source, values = program.source, binding.values
    others = {
        one: values[name] for one in source.parameters if (name := name_of(one)) in values and name != time
    }
    circuit = source.assign_parameters(others) if others else source
    lowering = Lowering(circuit, keeps_symbols=True)
    try:
        block = lowering.whole(circuit)
    except LimitError:
        raise
    except UsageError as error:  # It has been lowered once already, so the symbol is the cause.
        raise UsageError(
            f"To find its order, every gate must have a definition while {time!r} has no value. Use such"
            f" gates, or give Evolves a number as the time. ({error})"
        ) from None
    return replace(program, frame=lowering.frame, block=block)
