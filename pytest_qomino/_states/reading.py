"""Every form in which a user may give a state."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import stim
from qiskit.quantum_info import Operator, StabilizerState, Statevector

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._circuits.sources import as_circuit, is_circuit, is_gate
from pytest_qomino._circuits.wiring import busy_wires, gates_only, on_wires
from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.limits import MAX_STATEVECTOR_WIRES, MAX_WIDE_TERMS, NARROW_WIRES
from pytest_qomino._core.message import plural, qubits_text
from pytest_qomino._equivalence.routing import unrouted
from pytest_qomino._exact.dense import Dense, pure_state
from pytest_qomino._exact.simulator import BASIS_VECTORS
from pytest_qomino._states.described import Described
from pytest_qomino._states.sparse_inverse import sparse_inverse
from pytest_qomino._states.stabilizer_inverse import stabilizer_preparation
from pytest_qomino._states.state import Party, State

NORM_TOLERANCE = 0.01
LABEL_VECTORS = dict(zip("01", BASIS_VECTORS, strict=True)) | {
    letter: np.array([1, phase], dtype=complex) / 2**0.5
    for letter, phase in zip("+-rl", (1, -1, 1j, -1j), strict=True)
}
_FORMS = (
    "Give a label such as '01+', a basis index, amplitudes, a Statevector, a StabilizerState, a circuit, "
    "{bitstring: amplitude} or {qubits: state}."
)


def read_state(given: object, role: str, width: int, binding: Binding) -> State:
    """Return the state `given`, in any form but parties. Only a basis index takes its width from `width`."""
    if isinstance(given, (bool, np.bool_)):
        raise UsageError(f"{role} is the boolean {given}. For a basis state give a label: '{int(given)}'.")
    if isinstance(given, numbers.Integral):
        if not 0 <= int(given) < 2**width:
            raise UsageError(
                f"{role}={given} is no basis index of {plural(width, 'qubit')}. Give 0 to {2**width - 1}."
            )
        return State.basis(int(given), width)
    if is_circuit(given):
        return _from_reference(read_program(as_circuit(given, role), binding, role), role, width)
    if isinstance(given, str):
        return _from_label(given, role, width)
    if isinstance(given, StabilizerState):
        return _from_stabilizers(given)
    if isinstance(given, Statevector):
        if given.dim > 1 and set(given.dims()) != {2}:
            raise UsageError(f"{role} has the dimensions {given.dims()}. Give a state of qubits.")
        return _from_amplitudes(given.data, role)
    if isinstance(given, Mapping):
        if is_parties(given):
            raise UsageError(f"{role} is itself a mapping of parties. Name its qubits in the outer mapping.")
        return _from_sparse(given, role)
    if isinstance(given, (Sequence, np.ndarray)) or (
        hasattr(given, "__array__") and not hasattr(given, "num_qubits")
    ):
        return _from_amplitudes(given, role)
    hint = ""
    if is_gate(given) or isinstance(given, Operator):
        hint = " To compare with what it does to every input, wrap it: Unitary(...)."
    elif isinstance(given, type):
        hint = f" For a kind of expectation, give an instance: {given.__name__}(...)."
    elif hasattr(given, "to_statevector"):
        hint = " A density matrix can only be the whole of expected. Of a pure one, give to_statevector()."
    raise UsageError(f"{role} is {shown(given)}, which is not a state. {_FORMS}{hint}")


def is_parties(given: object) -> bool:
    """Tell a mapping with qubit keys from every other form."""
    return isinstance(given, Mapping) and any(not isinstance(key, str) for key in given)


def read_parties(
    given: Mapping[Any, Any], role: str, program: Program, binding: Binding
) -> tuple[State, list[int]]:
    """Return the state in a mapping of parties, and the qubit at each of its places."""
    if any(isinstance(key, str) for key in given):
        raise UsageError(
            f"{role} mixes bitstring keys with qubit keys: {shown(list(given))}. Give amplitudes under"
            " bitstrings, as in {'00': 0.6, '11': 0.8}, or states under qubits, as in {(0, 1): bell, 2:"
            " '1'}."
        )
    if all(isinstance(key, numbers.Integral) and isinstance(v, numbers.Number) for key, v in given.items()):
        raise UsageError(
            f"{role}={shown(given)} could be amplitudes by basis index, or bits by qubit. Write amplitudes "
            "under bitstrings, as in {'01': 1}, or the qubits' states as labels, as in {0: '1', 1: '0'}."
        )
    qubits = sorted(program.qubits(list(given), role))
    parties: list[Party] = []
    has_global_phase = True
    for key, value in given.items():
        members, part = program.qubits(key, role), f"{role}[{shown(key)}]"
        state = read_state(value, part, len(members), binding)
        if state.width != len(members):
            raise UsageError(
                f"{part} is a state of {plural(state.width, 'qubit')}, but its key names {len(members)}. "
                "Name one qubit for each, the rightmost bit first."
            )
        parties += state.parties_at([qubits.index(member) for member in members])
        has_global_phase &= state.has_global_phase
    return State(len(qubits), tuple(parties), has_global_phase), qubits


def read_initial(given: Any, program: Program, binding: Binding) -> State:
    """Return the input state of all the program's qubits."""
    width = program.num_qubits
    if is_parties(given):
        state, qubits = read_parties(given, "initial", program, binding)
        if missing := sorted(set(range(width)) - set(qubits)):
            raise UsageError(
                f"initial does not name {qubits_text(missing)}. It describes all qubits: add them as '0'."
            )
        return state
    state = read_state(given, "initial", width, binding)
    if state.width != width:
        raise UsageError(
            f"initial is a state of {plural(state.width, 'qubit')}, but the circuit has {width}. "
            "It describes all qubits, ancillas too."
        )
    return state


def state_of_label(label: str) -> State:
    """Return the product state with these letters, the first rightmost."""
    parties = (Party((place,), LABEL_VECTORS[letter]) for place, letter in enumerate(reversed(label)))
    return State(len(label), tuple(parties))


def vector_of_label(label: str) -> np.ndarray:
    """Return the amplitudes of that state."""
    vector = np.ones(1, dtype=complex)
    for letter in label:
        vector = np.outer(vector, LABEL_VECTORS[letter]).ravel()
    return vector


def bits_of(key: str) -> str | None:
    """Return a bitstring without the spaces that part its registers; None if `key` is no bitstring."""
    bits = key.replace(" ", "").replace("_", "")
    return bits if bits and not bits.strip("01") else None


def _from_label(label: str, role: str, width: int) -> State:
    letters = label.replace(" ", "").replace("_", "")
    if (width and not letters) or set(letters) - LABEL_VECTORS.keys():
        raise UsageError(
            f"{role}={shown(label)} is not a label. Use the letters 0 1 + - r l, qubit 0 rightmost."
        )
    return state_of_label(letters)


def _from_stabilizers(state: StabilizerState) -> State:
    clifford = state.clifford
    paulis = [
        stim.PauliString.from_numpy(xs=xs, zs=zs, sign=-1 if is_negative else 1)
        for xs, zs, is_negative in zip(clifford.stab_x, clifford.stab_z, clifford.stab_phase, strict=True)
    ]
    circuit = stabilizer_preparation(stim.Tableau.from_stabilizers(paulis))
    return State(circuit.num_qubits, State.from_circuit(circuit).parties, has_global_phase=False)


def _numbers(given: object, role: str) -> np.ndarray:
    try:
        values = np.asarray(given)
        if values.dtype.kind == "b":
            raise UsageError(
                f"{role} holds booleans. Give bits as a label such as '01', or amplitudes as numbers."
            )
        if values.dtype.kind in "SU":
            raise TypeError
        return values.astype(complex)
    except UsageError:
        raise
    except (TypeError, ValueError):
        raise UsageError(f"{role}={shown(given)} holds something other than numbers. {_FORMS}") from None


def _normalised(values: np.ndarray, role: str) -> np.ndarray:
    norm = math.sqrt(np.vdot(values, values).real)
    if abs(norm - 1) <= 1e-6:
        return values * (1 / norm)
    if not np.isfinite(values).all():
        raise UsageError(
            f"{role} holds {values[~np.isfinite(values)][0].real} or the like. Give finite amplitudes."
        )
    norm = float(np.hypot.reduce(np.abs(values)))  # Squares may overflow.
    total = values.real.sum() if not values.imag.any() and (values.real >= 0).all() else None
    is_far = abs(norm - 1) > NORM_TOLERANCE + 1e-12
    if total is not None and abs(total - 1) < (NORM_TOLERANCE if is_far else 1e-9):
        raise UsageError(
            f"{role} sums to 1 but has the norm {norm:.4g}, so it looks like probabilities. For probabilities"
            " use Distribution({...}); for amplitudes give their square roots, with their phases."
        )
    if is_far:
        raise UsageError(
            f"{role} has the norm {norm:.4g}, not 1. Divide the amplitudes by their norm; "
            "if these are counts or weights, use Distribution({...})."
        )
    return values / norm


def _from_amplitudes(given: object, role: str) -> State:
    values = _numbers(given, role)
    if values.ndim != 1 and not (values.ndim == 2 and 1 in values.shape):
        raise UsageError(
            f"{role} has the shape {values.shape}. Give a flat list of amplitudes; wrap a matrix in"
            " Unitary(...)."
        )
    values = values.ravel()
    if not len(values) or len(values) & (len(values) - 1):
        raise UsageError(
            f"{role} has {plural(len(values), 'amplitude')}, but n qubits have 2^n. "
            "For bits give a label such as '101'."
        )
    if len(values) > 2**MAX_STATEVECTOR_WIRES:
        raise LimitError(
            f"{role} has {len(values):,} amplitudes; the limit is 2^{MAX_STATEVECTOR_WIRES}. Give a"
            " circuit or parties."
        )
    return State.from_vector(_normalised(values, role), typed=values)


def _from_sparse(given: Mapping[str, object], role: str) -> State:
    keys = [bits_of(key) or "" for key in given]
    if not keys or "" in keys or len(set(map(len, keys))) > 1 or len(set(keys)) < len(keys):
        raise UsageError(
            f"The keys of {role} are {shown(list(given))}. Give distinct bitstrings of one length."
        )
    values = _numbers(list(given.values()), role)
    if values.ndim != 1:
        raise UsageError(f"{role} holds a list under a bitstring. Give one amplitude for each bitstring.")
    width, indices, amplitudes = len(keys[0]), [int(key, 2) for key in keys], _normalised(values, role)
    if width <= NARROW_WIRES or (width <= MAX_STATEVECTOR_WIRES and len(keys) > 32):
        vectors = np.zeros((2, 2**width), dtype=complex)
        vectors[:, indices] = amplitudes, values
        return State.from_vector(vectors[0], typed=vectors[1])
    if len(keys) > MAX_WIDE_TERMS:
        raise LimitError(
            f"{role} has {len(keys):,} terms; past {MAX_STATEVECTOR_WIRES} qubits the limit is"
            f" {MAX_WIDE_TERMS}. Give a circuit or parties."
        )
    terms = {index: complex(value) for index, value in zip(indices, amplitudes, strict=True) if value}
    return State.from_circuit(lower(sparse_inverse(terms, width).inverse()))


def _from_reference(reference: Program, role: str, width: int) -> State:
    if role.startswith("expected"):
        reference.refuse_two_meanings(role)
    gates = gates_only(reference.body)
    if gates is None:
        raise UsageError(
            f"{role} is a circuit that measures or resets a used qubit, or has control flow, so it need not "
            "prepare one state. Give a circuit of gates alone, or the state itself."
        )
    described = Described(reference, role=role)
    if described.width != width:
        width = reference.num_qubits
    wires = tuple(described.wires(width, role))
    busy = sorted(busy_wires(gates) - set(wires))
    is_routed = not set(busy) <= set(reference.outputs) and set(wires) <= set(reference.outputs)
    if (
        is_routed
        and len(wires) + len(busy) > NARROW_WIRES
        and (plain := unrouted(gates, reference)) is not None
    ):
        gates, wires = plain, tuple(reference.qubits_ending_on(wires))
        busy = sorted(busy_wires(gates) - set(wires))
    if not busy:
        if wires != tuple(range(gates.num_qubits)):
            gates = on_wires(gates, wires)
        return State.from_circuit(gates, is_users=True)
    if len(wires) + len(busy) > MAX_STATEVECTOR_WIRES - 4:
        raise LimitError(
            f"{role} also uses wires that it does not describe, and then the limit is"
            f" {MAX_STATEVECTOR_WIRES - 4} in all. Give it untranspiled, and without measurements."
        )
    state = Dense()
    state.run(Party((), circuit=gates).gates)
    if (column := pure_state(state.rows(wires))) is None:
        raise UsageError(
            f"The qubits that {role} measures are entangled with its others, so they have no state of their "
            "own. Remove its measurements, or give the probabilities as Distribution({...})."
        )
    return State.from_vector(column)
