"""The changes to a call that binds parameters: ``assign_parameters``, or a primitive's ``run``."""

from collections.abc import Iterator, Mapping, Sized
from typing import cast

import numpy as np
from qiskit.circuit import ParameterVector
from qiskit.primitives.containers.bindings_array import BindingsArray
from qiskit.primitives.containers.estimator_pub import EstimatorPub
from qiskit.primitives.containers.sampler_pub import SamplerPub

from pytest_qomino._gate_calls.call import CircuitCall, HeardCall
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._gate_calls.listening import PUBS
from pytest_qomino._gate_calls.slips import OF_VALUES
from pytest_qomino._gate_calls.values import values_given
from pytest_qomino._mutation.mutating.instructions import Edit, Effect

METHODS = PUBS | {"assign_parameters"}


def signature(call: HeardCall) -> int:
    """Return the number of values, or 2 for any more. An iterator that the call used up may have had many."""
    if call.method in PUBS:
        return min(2, call.result.circuit.num_parameters)
    given = call.argument("parameters")
    if isinstance(given, Mapping):
        return min(2, sum(len(key) if isinstance(key, ParameterVector) else 1 for key in given))
    return min(2, len(given)) if isinstance(given, Sized) else 2


def effects(call: HeardCall) -> Iterator[tuple[Change, Effect]]:
    """As for one angle, a test that notices half of the values will notice twice them."""
    for change in OF_VALUES:
        least = 2 if change.kind == "reverse-values" else 1
        if change.kind != "double-values" and signature(call) >= least:
            yield change, Effect.SOME


def run_changed(call: HeardCall, change: Change) -> list[Edit] | None:
    """Return no edits if the values stay as they were."""
    if call.method in PUBS:
        return _in_pub(call, change)
    values = values_given(cast(CircuitCall, call))
    changed = dict(zip(values, change.changed_values(list(values.values())), strict=True))
    is_same = all(np.array_equal(values[key], changed[key]) for key in values)
    if not is_same:
        call.set_argument("parameters", changed)
    call.run()
    return [] if is_same else None


def _in_pub(call: HeardCall, change: Change) -> list[Edit] | None:
    call.run()
    pub = call.result
    parameters = tuple(pub.circuit.parameters)
    if not parameters:
        return []
    table = pub.parameter_values.as_array(parameters)
    changed = np.stack(change.changed_values(list(np.moveaxis(table, -1, 0))), axis=-1)
    values = BindingsArray({parameters: changed}, shape=pub.parameter_values.shape)
    if isinstance(pub, SamplerPub):
        call.result = SamplerPub(pub.circuit, values, pub.shots)
    else:
        call.result = EstimatorPub(pub.circuit, pub.observables, values, pub.precision)
    return [] if np.array_equal(table, changed) else None
