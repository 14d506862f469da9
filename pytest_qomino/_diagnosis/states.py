"""Why a state is wrong. A hint is given only if applying it was seen to mend the whole state."""

import cmath
import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pytest_qomino._core.errors import LimitError, Unfit
from pytest_qomino._core.limits import NARROW_WIRES
from pytest_qomino._core.message import bitstring
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.dense import Dense, pure_state
from pytest_qomino._exact.entries import mixed_fidelity
from pytest_qomino._exact.simulator import Simulator, pauli_sequence
from pytest_qomino._exact.steps import Gate, GateSequence, count_gates
from pytest_qomino._states.parties import find_parties
from pytest_qomino._states.state import Party, Placed, State, fidelity_of

_WORK = 15_000  # For each hint, in gates on a small state: a few tenths of a second.
_MAX_VECTOR_QUBITS = 20
_MAX_PARTS = 4
_ROUNDING = 1e-6


@dataclass(eq=False)
class Mismatch:
    """A mixture of `_states` that is not the `_given` state.

    `_qubits` has the user's number for each of its places, and `_outputs` the wire on which each qubit ends.
    """

    _states: list[Simulator]
    _given: Placed
    _qubits: Sequence[int]
    _outputs: Sequence[int]
    _accepts: Callable[[float], bool]
    _work: int = _WORK
    _best_fidelities: dict[tuple[int, ...], float] = field(default_factory=dict)

    def clues(self, with_input_reversed: Callable[[Placed], float] | None) -> Iterator[Clue]:
        """Yield what is wrong, and up to three hints."""
        if len(parties := self._parties.state.parties) > 1 and self._wrong:
            wrong = [([self._qubits[place] for place in places], value) for places, value in self._wrong]
            yield Clue("some wrong parties" if len(wrong) < len(parties) else "wrong parties", wrong=wrong)
        yield from self._amplitudes()
        hints: list[Callable[[], Clue | None]] = [
            self._rounded, self._entangled, lambda: self._reversed(with_input_reversed), self._pauli,
            self._conjugated, self._phase,
        ]  # fmt: skip
        found: list[Clue] = []
        for hint in hints:
            self._work = _WORK
            with contextlib.suppress(Unfit, LimitError):
                found += filter(None, [hint()])
            if found and (hint in hints[:2] or len(found) == 3 or len(self._wires) > NARROW_WIRES):
                break
        yield from found
        if not found:
            with contextlib.suppress(Unfit, LimitError):
                self._work = _WORK
                yield from self._of_two_faults()

    def _of_two_faults(self) -> Iterator[Clue]:
        """Yield a hint for each wrong party, or for two Paulis within the only one."""
        if len(self._wrong) == 1 and len(self._wires) <= NARROW_WIRES:
            for places in filter(self._may_mend, itertools.combinations(self._wrong_places(), 2)):
                for letters in itertools.product("ZXY", repeat=2):
                    paulis = {
                        self._wires[place]: letter for place, letter in zip(places, letters, strict=True)
                    }
                    if self._accepts(self._fidelity(pauli_sequence(paulis))):
                        one, other = (self._qubits[place] for place in places)
                        yield Clue("paulis", first=letters[0], second=letters[1], one=one, other=other)
                        return
            return
        for party in self._parties.state.parties if 1 < len(self._wrong) <= _MAX_PARTS else ():
            if party.places in dict(self._wrong):
                alone = State(len(party.places), (replace(party, places=tuple(range(len(party.places)))),))
                qubits = [self._qubits[place] for place in party.places]
                placed = Placed(alone, [self._wires[place] for place in party.places])
                part = Mismatch(self._states, placed, qubits, (), self._accepts, _WORK // _MAX_PARTS)
                if hint := part._pauli() or part._phase():
                    yield Clue("in part", hint=hint, qubits=qubits)

    @property
    def _wires(self) -> tuple[int, ...]:
        return self._given.wires

    @functools.cached_property
    def _parties(self) -> Placed:
        """The expected state, split as finely as is cheap."""
        parties: list[Party] = []
        for party in self._given.state.parties:
            if 1 < len(party.places) <= NARROW_WIRES:
                split = State(len(party.places), tuple(find_parties(party.as_vector(), 1e-9)))
                parties += split.parties_at(party.places)
            else:
                parties.append(party)
        return Placed(State(len(self._wires), tuple(parties)), self._wires)

    @functools.cached_property
    def _wrong(self) -> list[tuple[tuple[int, ...], float]]:
        """The places and the fidelity of each party that is wrong."""
        parties = self._parties.state.parties
        fidelities = [fidelity_of(self._states, self._parties, index) for index in range(len(parties))]
        return [
            (f.places, value)
            for f, value in zip(parties, fidelities, strict=True)
            if not self._accepts(value)
        ]

    @functools.cached_property
    def _table(self) -> np.ndarray | None:
        """Columns whose mixture is the state of the described qubits, if that is small."""
        if not self._states[0].has_amplitudes or len(self._wires) > _MAX_VECTOR_QUBITS:
            return None
        return np.hstack([state.rows(self._wires) for state in self._states])

    @functools.cached_property
    def _vectors(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The actual amplitudes, if the state is pure, and the expected ones, with their phases aligned."""
        if self._table is None or (actual := pure_state(self._table)) is None:
            return None
        expected = self._given.state.as_vector()
        common = actual.conj() * expected
        anchor = common[np.round(np.abs(common), 9).argmax()]
        return actual * (anchor / abs(anchor) if abs(anchor) > 1e-9 else 1), expected

    def _amplitudes(self) -> Iterator[Clue]:
        if self._table is None:
            return
        if self._vectors is None:
            kind, actual = "mixed probabilities", (np.abs(self._table) ** 2).sum(axis=1)
            expected = np.abs(self._given.state.as_vector()) ** 2
        else:
            kind, (actual, expected) = "amplitudes", self._vectors
        gaps = np.round(np.abs(actual - expected), 9)
        worst = [int(index) for index in np.argsort(-gaps, kind="stable")[:3] if gaps[index] > 1e-4]
        if worst or self._vectors is None:
            rows = [(bitstring(index, len(self._wires)), expected[index], actual[index]) for index in worst]
            yield Clue(kind if worst else "mixed", rows=rows)

    def _fidelity(self, fix: GateSequence | None = None, expected: Placed | None = None) -> float:
        work = self._states[0].work(count_gates(self._given.steps), len(self._wires), is_repeat=not expected)
        self._work -= work * len(self._states)
        if self._work < 0:
            raise Unfit("the search for this hint takes too long")
        states = [state.copy() for state in self._states]
        if fix is not None:
            for state in states:
                state.run(fix)
        return fidelity_of(states, expected or self._given)

    def _wrong_places(self) -> list[int]:
        """The places on which one gate could be to blame: it cannot spoil two parties."""
        return list(self._wrong[0][0]) if len(self._wrong) == 1 else []

    def _may_mend(self, places: tuple[int, ...]) -> bool:
        """Tell whether some gate on `places` might mend the state. By Uhlmann, one overlap tells."""
        if len(self._wires) > NARROW_WIRES or self._vectors is None:
            return True
        if places not in self._best_fidelities:
            every = range(len(self._wires))
            actual, expected = (Dense.from_vector(vector, every).rows(places) for vector in self._vectors)
            self._best_fidelities[places] = mixed_fidelity(actual.T, expected.T)
        return self._accepts(self._best_fidelities[places] + _ROUNDING)

    @functools.cached_property
    def _single_places(self) -> list[int]:
        return [place for place in self._wrong_places() if self._may_mend((place,))]

    def _rounded(self) -> Clue | None:
        typed = [party.typed for party in self._given.state.parties]
        if self._vectors is None or all(values is None for values in typed):
            return None
        table = Dense.from_vector(self._vectors[0], range(len(self._wires)))
        for party, values in zip(self._given.state.parties, typed, strict=True):
            rest = table.copy()
            rest.project(party.as_vector(), party.places)
            if self._accepts(rest.weight()):
                continue
            actual = pure_state(table.rows(party.places))
            if values is None or actual is None or not _rounds_to(actual, values):
                return None
        return Clue("rounded", what="expected amplitudes")

    def _entangled(self) -> Clue | None:
        first, outputs = self._states[0], self._outputs
        if len(self._states) > 1 or self._table is None or self._vectors:
            return None
        if not np.allclose(
            (np.abs(self._table) ** 2).sum(axis=1), np.abs(self._given.state.as_vector()) ** 2, atol=1e-6
        ):
            return None
        parties = find_parties(first.rows(first.wires)[:, 0], 1e-9)
        groups = [{first.wires[place] for place in party.places} for party in parties]
        wires = {wire for group in groups if group & set(self._wires) for wire in group} - set(self._wires)
        ancillas = sorted(outputs.index(wire) for wire in wires if wire in outputs)
        if not ancillas:
            return None
        return Clue("entangled", qubits=ancillas, verb="is" if len(ancillas) == 1 else "are")

    def _reversed(self, with_input_reversed: Callable[[Placed], float] | None) -> Clue | None:
        backwards = Placed(self._given.state, self._wires[::-1])
        if len(self._wires) > 1 and self._accepts(self._fidelity(expected=backwards)):
            return Clue("reversed", what="the state is right")
        for expected, part in ((backwards, "both initial and expected"), (self._given, "initial")):
            if with_input_reversed is not None and self._accepts(with_input_reversed(expected)):
                return Clue("reversed part", what="the state is right", part=part)
        return None

    def _pauli(self) -> Clue | None:
        for letter in "ZXY":
            fitting = []
            for place in self._single_places:
                if self._accepts(self._fidelity(pauli_sequence({self._wires[place]: letter}))):
                    fitting.append(self._qubits[place])
                    if len(self._wires) > NARROW_WIRES:
                        break
            if fitting:
                return Clue("pauli", letter=letter, qubits=fitting)
        return None

    def _conjugated(self) -> Clue | None:
        parties = []
        for party in self._given.state.parties:
            if party.vector is None and len(party.places) > NARROW_WIRES:
                return None
            parties.append(Party(party.places, party.as_vector().conj()))
        conjugate = Placed(State(len(self._wires), tuple(parties)), self._wires)
        fits = self._accepts(self._fidelity(expected=conjugate))
        return Clue("conjugate", what="the state is", expected="the expected one") if fits else None

    def _phase(self) -> Clue | None:
        """After a phase gate the fidelity is a + b cos(t) + c sin(t), so three angles give the best."""
        for place in self._single_places:

            def after(angle: float, wire: int = self._wires[place]) -> float:
                return self._fidelity(GateSequence([Gate(np.diag([1, cmath.exp(-1j * angle)]), (wire,))]))

            none, half, quarter = after(0), after(math.pi), after(math.pi / 2)
            angle = math.atan2(quarter - (none + half) / 2, (none - half) / 2)
            if not self._accepts(half) and self._accepts(after(angle)):
                return Clue("phase", angle=angle, qubit=self._qubits[place])
        return None


def _rounds_to(actual: np.ndarray, typed: np.ndarray) -> bool:
    decimals = next(
        (d for d in range(1, 7) if np.allclose(np.round(typed, d), typed, rtol=0, atol=1e-12)), None
    )
    if decimals is None or (decimals == 1 and math.isclose(np.linalg.norm(typed), 1)):
        return False
    for anchor in (np.vdot(actual, typed), (actual.conj() * typed)[np.abs(typed).argmax()]):
        gap = actual * cmath.exp(1j * cmath.phase(anchor)) - typed
        if max(np.abs(gap.real).max(), np.abs(gap.imag).max()) <= 0.5001 * 10.0**-decimals:
            return True
    return False
