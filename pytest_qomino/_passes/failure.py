"""Say which pass broke the circuit, in what way, and on how few gates."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.transpiler import PassManager

from pytest_qomino._check import Check
from pytest_qomino._circuits.private import append
from pytest_qomino._core.examples import is_trying_examples
from pytest_qomino._core.scope import Scope
from pytest_qomino._core.suspect import LateSearch, Suspect
from pytest_qomino._core.verdict import Verdict
from pytest_qomino._passes.blaming import Culprit, find_culprit
from pytest_qomino._passes.comparing import PassComparison
from pytest_qomino._passes.lines import lines_in_the_pass
from pytest_qomino._passes.printing import MAX_INSTRUCTIONS, code_of, gates_text
from pytest_qomino._passes.running import Transpilation, spare, transpiled
from pytest_qomino._passes.shrinking import MAX_SECONDS, Shrinker

_TRIES_IF_RANDOM = 6
_REPEATS = 2


class _Seen(NamedTuple):
    """A run whose end is wrong."""

    run: Transpilation
    comparison: PassComparison
    culprit: Culprit


class Failure:
    """`end` is the failed check of what `manager` gave in `run`."""

    def __init__(
        self, manager: PassManager, run: Transpilation, comparison: PassComparison, end: Check, scope: Scope
    ) -> None:
        self._manager, self._end, self._scope = manager, end, scope
        self._first = self._smallest = _Seen(run, comparison, find_culprit(run, comparison))
        self._notes: list[str] = []

    def described(self) -> tuple[Verdict, QuantumCircuit]:
        """Return the verdict, and the circuit that its suspects are in."""
        with warnings.catch_warnings(action="ignore"):  # The first run has given them.
            self._look_past_borrowed_zeros()
            reason, hints = self._cause()
            is_read = self._scope.finds_suspects and not is_trying_examples()
            example = list(self._example()) if is_read else []
        (run, comparison, (stage, _)), scope = self._smallest, self._scope
        check = self._check if self._smallest is self._first else comparison.check(stage)
        inner = check.verdict(scope)

        def suspects() -> tuple[Suspect, ...]:
            if not is_read or self._smallest.culprit.undecided:
                return ()
            if scope.records_lines:
                return lines_in_the_pass(inner.suspects, stage, run.before(stage))
            return inner.suspects

        details = [
            re.sub(r"^[a-z](?=[a-z]*[ ,])", lambda found: found[0].upper(), inner.reason),
            *inner.diagnosis,
        ]
        verdict = replace(
            inner,
            reason=reason,
            fidelity=self._end.exact.fidelity,
            diagnosis=(*hints, *example, *(line for line in details if line not in hints)),
            notes=(*self._notes, *inner.notes),
            suspects=LateSearch(suspects),
        )
        return verdict, check.program.source

    @cached_property
    def _spare(self) -> PassManager:
        return spare(self._manager)

    @cached_property
    def _check(self) -> Check:
        """That of the first stage that stays wrong."""
        run, comparison, (stage, _) = self._first
        return self._end if stage is run.changes[-1] and not self._notes else comparison.check(stage)

    def _look_past_borrowed_zeros(self) -> None:
        """A pass that borrows zeros must not hide a later one that is wrong even then."""
        run, comparison, (stage, _) = self._first
        from_zeros = replace(comparison, initial=0)
        if stage is not run.changes[-1] and self._borrows_zeros and from_zeros.holds(run.end) is False:
            self._notes.append(
                f"{run.title(stage)} takes qubits to start in 0, so the rest was judged with initial=0."
            )
            self._first = self._smallest = _Seen(run, from_zeros, find_culprit(run, from_zeros))
            del self._borrows_zeros

    @cached_property
    def _borrows_zeros(self) -> bool:
        """Many a plain bug does not show on zeros either. But it does once gates have turned each qubit."""
        run, comparison, (stage, _) = self._first
        from_zeros = replace(comparison, initial=0)
        if comparison.is_from_zeros or not from_zeros.holds(stage):
            return False
        turned = _after_turns(comparison.circuit)
        if (again := self._run(turned)) is None:
            return False
        turn = sum(one.name == stage.name for one in run.passes[: stage.number - 1])  # It may run often.
        same = [one for one in again.passes if one.name == stage.name]
        return bool(same) and from_zeros.of(turned).holds(same[min(turn, len(same) - 1)]) is True

    def _cause(self) -> tuple[str, list[str]]:
        """Return the reason, and what to do about it."""
        run, _, (stage, undecided) = self._first
        title = run.title(stage)
        if undecided:
            *others, last = map(run.title, [*undecided, stage])
            return f"one of {', '.join(others)} and {last} changes what the circuit does.", [
                "The circuit is right before the first of them, and wrong after the last. In between it"
                " cannot be judged: it is too large, or holds an operation without a definition."
            ]
        if self._borrows_zeros:
            return f"{title} takes qubits to start in 0, and is wrong on other inputs.", [
                "If it may, check with initial=0. To stop Qiskit's own, give qubits_initially_zero=False."
            ]
        reordering, keeps_layouts = self._check.reordering, stage.layouts == run.before(stage).layouts
        # A lone cx the wrong way round is a whole circuit on other qubits too, and no layout is at fault.
        if reordering is not None and reordering.is_conclusive and not (reordering.starts and keeps_layouts):
            hints = [reordering.words(self._check.program)]
            if reordering.clbits and not reordering.ends:
                return f"{title} puts the measured bits in another order.", hints
            hints.append(
                "A pass that moves qubits must say so in final_layout or virtual_permutation_layout."
            )
            return f"{title} leaves the qubits in another order than the layout says.", [
                *hints,
                *self._about_results(),
            ]
        if hints := list(self._about_results()):
            return f"{title} keeps the measured results, but not the state of the qubits.", hints
        return f"{title} changes what the circuit does.", []

    def _about_results(self) -> Iterator[str]:
        run, comparison, _ = self._first
        num_clbits = comparison.circuit.num_clbits
        if "measure" not in comparison.circuit.count_ops() or comparison.clbits is not None:
            return
        if replace(comparison, qubits=None, clbits=list(range(num_clbits))).holds(run.end):
            yield f"If only the measured results count, check with clbits=range({num_clbits})."

    def _example(self) -> Iterator[str]:
        """Shrink the circuit, and yield what is left of it and what the pass does to that."""
        comparison = self._first.comparison
        circuit = comparison.circuit
        repeats = [self._run(circuit) for _ in range(_REPEATS)]
        is_steady = all(again and again.end.is_like(self._first.run.end) for again in repeats)
        if not is_steady:
            self._notes.append(
                "Run again, the passes give another circuit: they are random, or keep state. So this may not"
                " show every time. Give them a seed, or make them anew."
            )
        tries = 1 if is_steady else _TRIES_IF_RANDOM
        shrinker = Shrinker(
            circuit,
            lambda small: any(self._fails(small) for _ in range(tries)),
            may_renumber=comparison.fits_any_width,
        )
        shrinker.run()
        if not shrinker.is_finished:
            self._notes.append(f"Shrinking stopped after {MAX_SECONDS:g} s, so fewer gates may do.")
        small, (run, _, (stage, undecided)) = shrinker.best, self._smallest
        size, total = len(small.circuit.data), len(circuit.data)
        if size > MAX_INSTRUCTIONS:
            yield f"The smallest circuit that was seen to show it has {size:,} instructions."
            return
        yield (
            f"It still shows with {size} of the {total:,} instructions:"
            if 0 < size < total
            else "It shows here:"
        )
        yield from (f"    {line}" for line in code_of(small))
        if not undecided:
            if (before := run.before(stage)) is not run.start:
                yield f"{stage.name} gets: {gates_text(before.circuit)}."
            yield f"{stage.name} gives: {gates_text(stage.circuit)}."

    def _fails(self, circuit: QuantumCircuit) -> bool:
        """Tell whether the same pass breaks `circuit` too. If so, keep that run."""
        comparison = self._first.comparison.of(circuit)
        if (run := self._run(circuit)) is None or comparison.holds(run.end) is not False:
            return False
        culprit = find_culprit(run, comparison)
        if not set(culprit.names) <= set(self._first.culprit.names):
            return False
        self._smallest = _Seen(run, comparison, culprit)
        return True

    def _run(self, circuit: QuantumCircuit) -> Transpilation | None:
        """Run the passes again. They may refuse a circuit that the user never gave them."""
        try:
            return transpiled(self._spare, circuit)
        except BaseException as error:
            if isinstance(error, Exception) or type(error).__name__ == "PanicException":  # That is Rust's.
                return None
            raise


def _after_turns(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return `circuit` after gates that take each qubit from 0 to a state of its own."""
    turned = circuit.copy_empty_like()
    for index, qubit in enumerate(turned.qubits):
        turned.u(0.9 + 0.37 * (index % 5), 0.4 + 0.53 * index, 0.0, qubit)
    turned.barrier()
    for instruction in circuit.data:
        append(turned, instruction)
    return turned
