"""Why a state is wrong. A hint is given only if applying it was seen to mend the whole state."""

import cmath
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.message import fidelity_text, qubits_text
from pytest_qomino._core.settings import Settings
from pytest_qomino._exact.dense import Dense, pure_state
from pytest_qomino._exact.mixture import SMALL_WIRES, Branch
from pytest_qomino._exact.simulator import Simulator, Unfit, pauli_sequence
from pytest_qomino._exact.steps import Gate, GateSequence, count_gates
from pytest_qomino._expectations.claim import Subject
from pytest_qomino._oracles.contest import bitstring
from pytest_qomino._states.parties import find_parties
from pytest_qomino._states.state import Party, Placed, State

_WORK = 15_000  # For each hint, in gates on a small state: a few tenths of a second.
_MAX_VECTOR_QUBITS = 20


class _OutOfWork(Exception):
    pass


def fidelity_of(states: Sequence[Simulator], expected: Placed, only: int | None = None) -> float:
    """Return <expected|rho|expected> for the mixture of `states`; with `only`, for one party."""
    total = 0.0
    for state in states:
        rest = state.copy()
        expected.project(rest, only)
        total += rest.weight()
    return min(1.0, total)


def _fidelity_of_branches(expected: Placed, branches: list[Branch]) -> float:
    return fidelity_of([branch.state for branch in branches], expected)


class Mismatch:
    """A mixture of `states` that is not the `expected` one. `qubits` has the user's number for each place."""

    def __init__(
        self,
        subject: Subject,
        states: list[Simulator],
        expected: Placed,
        qubits: Sequence[int],
        settings: Settings,
    ) -> None:
        self._subject = subject
        self._states = states
        self._given = expected
        self._wires = expected.wires
        self._qubits = qubits
        self._accepts = settings.accepts
        self._work = _WORK

    def diagnosis(self) -> tuple[str, ...]:
        """Return the lines for the failure message."""
        lines = [line for line in (self._wrong_parties(), *self._amplitudes()) if line]
        hints: list[Callable[[], str | None]] = [
            self._rounded, self._entangled, self._reversed, self._pauli, self._exchanged, self._conjugated,
            self._phase,
        ]  # fmt: skip
        found: list[str] = []
        for hint in hints:
            self._work = _WORK
            try:
                found += filter(None, [hint()])
            except (Unfit, LimitError, _OutOfWork):
                continue
            if found and (hint in hints[:2] or len(found) == 3 or len(self._wires) > SMALL_WIRES):
                break
        return (*lines, *(f"Hint: {hint}" for hint in found))

    @functools.cached_property
    def _parties(self) -> Placed:
        """The expected state, split as finely as is cheap."""
        parties: list[Party] = []
        for party in self._given.state.parties:
            if 1 < len(party.places) <= SMALL_WIRES:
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

    def _wrong_parties(self) -> str:
        if len(self._parties.state.parties) == 1 or not self._wrong:
            return ""
        named = [
            f"{qubits_text([self._qubits[place] for place in places])} (fidelity {fidelity_text(value)})"
            for places, value in self._wrong[:6]
        ]
        more = f"; and {len(self._wrong) - 6} more" if len(self._wrong) > 6 else ""
        rest = " The others are right." if len(self._wrong) < len(self._parties.state.parties) else ""
        return f"Wrong: {'; '.join(named)}{more}.{rest}"

    def _amplitudes(self) -> Iterator[str]:
        if self._table is None:
            return
        if self._vectors is None:
            title, actual = "The state is mixed. Probabilities", (np.abs(self._table) ** 2).sum(axis=1)
            expected = np.abs(self._given.state.as_vector()) ** 2
        else:
            title, (actual, expected) = "Amplitudes", self._vectors
        gaps = np.round(np.abs(actual - expected), 9)
        worst = [int(index) for index in np.argsort(-gaps, kind="stable")[:3] if gaps[index] > 1e-4]
        yield f"{title} that differ most:" if worst else "The state is mixed." * (self._vectors is None)
        for index in worst:
            yield (
                f"  {bitstring(index, len(self._wires))}  expected {_number(expected[index])}, got"
                f" {_number(actual[index])}"
            )

    def _fidelity(self, fix: GateSequence | None = None, expected: Placed | None = None) -> float:
        work = self._states[0].work(count_gates(self._given.steps), len(self._wires), is_repeat=not expected)
        self._work -= work * len(self._states)
        if self._work < 0:
            raise _OutOfWork
        states = [state.copy() for state in self._states]
        if fix is not None:
            for state in states:
                state.run(fix)
        return fidelity_of(states, expected or self._given)

    def _suspects(self) -> list[int]:
        """The places on which one gate could be to blame: it cannot spoil two parties."""
        return list(self._wrong[0][0]) if len(self._wrong) == 1 else []

    def _rounded(self) -> str | None:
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
        return "the expected amplitudes are the right ones, rounded. Give more digits, or lower min_fidelity."

    def _entangled(self) -> str | None:
        first, outputs = self._states[0], self._subject.program.outputs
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
        return (
            f"the probabilities are right, but {qubits_text(ancillas)}, which expected leaves out, "
            f"{'is' if len(ancillas) == 1 else 'are'} still entangled with the rest. Uncompute the ancillas."
        )

    def _reversed(self) -> str | None:
        subject, backwards = self._subject, Placed(self._given.state, self._wires[::-1])
        if len(self._wires) > 1 and self._accepts(self._fidelity(expected=backwards)):
            return "the state is right with the bit order reversed. Qubit 0 is the rightmost bit."
        if not subject.has_initial or count_gates(subject.steps) > 2000 or not self._states[0].has_amplitudes:
            return None
        width = subject.initial.width
        initial = State(width, tuple(subject.initial.parties_at(range(width - 1, -1, -1))))
        for expected, which in ((backwards, "both initial and expected"), (self._given, "initial")):
            task = functools.partial(_fidelity_of_branches, expected)
            if self._accepts(subject.simulate(task, self._wires, initial=initial)):
                return (
                    f"the state is right with the bit order of {which} reversed. Qubit 0 is the rightmost"
                    " bit."
                )
        return None

    def _pauli(self) -> str | None:
        for letter in "ZXY":
            fitting = []
            for place in self._suspects():
                if self._accepts(self._fidelity(pauli_sequence({self._wires[place]: letter}))):
                    fitting.append(self._qubits[place])
                    if len(self._wires) > SMALL_WIRES:
                        break
            if fitting:
                where = qubits_text(fitting) if len(fitting) == 1 else f"any one of {qubits_text(fitting)}"
                return f"a single {letter} on {where} explains the difference."
        return None

    def _exchanged(self) -> str | None:
        places = [place for wrong, _ in self._wrong for place in wrong] if len(self._wrong) <= 2 else []
        for first, second in itertools.combinations(places if len(self._wires) > 2 else [], 2):
            wires = list(self._wires)
            wires[first], wires[second] = wires[second], wires[first]
            if self._accepts(self._fidelity(expected=Placed(self._given.state, wires))):
                return (
                    f"the state is right with qubits {self._qubits[first]} and {self._qubits[second]}"
                    " exchanged."
                )
        return None

    def _conjugated(self) -> str | None:
        parties = []
        for party in self._given.state.parties:
            if party.vector is None and len(party.places) > SMALL_WIRES:
                return None
            parties.append(Party(party.places, party.as_vector().conj()))
        if self._accepts(
            self._fidelity(expected=Placed(State(len(self._wires), tuple(parties)), self._wires))
        ):
            return "the state is the complex conjugate of the expected one. Check the signs of angles."
        return None

    def _phase(self) -> str | None:
        """After a phase gate the fidelity is a + b cos(t) + c sin(t), so three angles give the best."""
        for place in self._suspects():

            def after(angle: float, wire: int = self._wires[place]) -> float:
                return self._fidelity(GateSequence([Gate(np.diag([1, cmath.exp(-1j * angle)]), (wire,))]))

            none, half, quarter = after(0), after(math.pi), after(math.pi / 2)
            angle = math.atan2(quarter - (none + half) / 2, (none - half) / 2)
            if not self._accepts(half) and self._accepts(after(angle)):
                return (
                    f"an extra phase of {angle:+.4g} rad on qubit {self._qubits[place]} explains the"
                    " difference."
                )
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


def _number(value: complex) -> str:
    real, imaginary = round(value.real, 4) + 0.0, round(value.imag, 4) + 0.0
    return f"{real:+.4f}{imaginary:+.4f}j" if imaginary else f"{real:+.4f}"
