"""Every branch of a dynamic circuit at once. Nothing is sampled, so the exact check is never flaky."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from pytest_qomino._circuits.blocks import JUMPS
from pytest_qomino._circuits.classical import Memory, chosen_block, evaluate, store
from pytest_qomino._core.errors import Unfit, UsageError
from pytest_qomino._core.limits import MAX_LOOP_ROUNDS, MAX_ROUNDS_IN_ALL
from pytest_qomino._exact.clifford.conditions import Bit, bits_read
from pytest_qomino._exact.simulator import NEGLIGIBLE, Simulator
from pytest_qomino._exact.steps import Event, GateSequence, Step, steps_of

_LOOP_REMAINDER = 1e-13


class Branch(NamedTuple):
    """One history. `jump` is "break_loop" or "continue_loop" while it skips the rest of a loop's body."""

    state: Simulator
    memory: Memory = Memory()
    jump: str = ""


def run(steps: Sequence[Step], start: Simulator, kept_clbits: Collection[int] = ()) -> list[Branch]:
    """Return the branches after `steps`. Of their clbits only `kept_clbits` keep a meaning.

    A state may still hold some of those itself, until they are `settled`.
    """
    needed = [sum(1 << clbit for clbit in kept_clbits)]
    for step in reversed(steps[1:]):
        needed.append(_needed_before(step, needed[-1]))
    branches, rounds = [Branch(start)], itertools.count()
    for step, mask in zip(steps, reversed(needed), strict=False):
        branches = _advance(step, branches, rounds)
        if isinstance(step, Event):  # Branches that differ only in a forgotten clbit can be merged.
            forgetful = [
                Branch(s, Memory(memory.clbits & mask, memory.variables)) for s, memory, _ in branches
            ]
            branches = _merged(forgetful)
    return branches


def settled(branches: list[Branch], bits: Iterable[Bit]) -> list[Branch]:
    """Return the same mixture, with the values of `bits` in the memory of each branch."""
    for bit in bits:
        branches = [Branch(*half) for state, memory, _ in branches for half in state.settled(bit, memory)]
        _refuse_too_many(branches)
    return branches


def _needed_before(step: Step, needed: int) -> int:
    if isinstance(step, GateSequence):
        return needed
    mask = sum(1 << clbit for clbit in step.clbits)
    if step.operation.name == "measure":
        return needed & ~mask
    return -1 if step.operation.name == "store" else needed | mask


def _advance(step: Step, branches: list[Branch], rounds: Iterator[int]) -> list[Branch]:
    skipping = [branch for branch in branches if branch.jump]
    active = [branch for branch in branches if not branch.jump]
    if isinstance(step, GateSequence):
        for branch in active:
            branch.state.run(step)
        return branches
    if all(branch.state.absorbs(step, branch.memory) for branch in active):  # All do, or none.
        return branches
    operation, name = step.operation, step.operation.name
    if name not in ("measure", "reset"):
        active = settled(active, bits_read(step))
    if name in ("measure", "reset"):
        active = _merged([outcome for branch in active for outcome in _collapse(step, branch)])
    elif name == "store":
        active = [
            Branch(s, store(operation.lvalue, evaluate(operation.rvalue, m, step.clbit_of), m, step.clbit_of))
            for s, m, _ in active
        ]
    elif name in JUMPS:
        active = [branch._replace(jump=name) for branch in active]
    elif name in ("for_loop", "while_loop"):
        active = _loop(step, active, rounds)
    else:
        chosen = defaultdict(list)
        for branch in active:
            chosen[chosen_block(operation, branch.memory, step.clbit_of)].append(branch)
        active = chosen.pop(None, [])
        for index, group in chosen.items():
            active += _block(steps_of(operation.blocks[index], step.wires, step.clbits), group, rounds)
    return active + skipping


def _collapse(event: Event, branch: Branch) -> Iterator[Branch]:
    for bit in (0, 1):
        state, memory = branch.state.measured(event.wires[0], bit), branch.memory
        if state.weight() > NEGLIGIBLE:
            if event.clbits:
                memory = memory.with_clbit(event.clbits[0], bit)
                if bit:
                    state.flip(event.wires[0])
            yield Branch(state, memory)


def _block(steps: Sequence[Step], branches: list[Branch], rounds: Iterator[int]) -> list[Branch]:
    for step in steps:
        branches = _advance(step, branches, rounds)
    return branches


def _loop(event: Event, running: list[Branch], rounds: Iterator[int]) -> list[Branch]:
    operation, body = event.operation, steps_of(event.operation.blocks[0], event.wires, event.clbits)
    is_while = operation.name == "while_loop"
    finished: list[Branch] = []
    entering = sum(branch.state.weight() for branch in running)  # It is over 1 for several inputs at once.
    for count, _ in enumerate(range(MAX_LOOP_ROUNDS + 1) if is_while else operation.params[0]):
        if is_while:
            running = settled(running, bits_read(event))
            goes_on = [evaluate(operation.condition, branch.memory, event.clbit_of) for branch in running]
            finished += [branch for branch, on in zip(running, goes_on, strict=True) if not on]
            running = [branch for branch, on in zip(running, goes_on, strict=True) if on]
        left = sum(branch.state.weight() for branch in running)
        if left < _LOOP_REMAINDER:
            return _merged(finished)
        if count == MAX_LOOP_ROUNDS:
            # Not a mere limit, which would send the circuit on to a device, where it might never end.
            raise UsageError(
                f"A loop still runs, with probability {left / entering:.3g}, after {MAX_LOOP_ROUNDS:,}"
                " rounds. Check that its body can change its condition, or bound it with a for loop and a"
                " break."
            )
        if next(rounds) == MAX_ROUNDS_IN_ALL:
            raise UsageError(f"The loops take over {MAX_ROUNDS_IN_ALL:,} rounds in all. Test fewer rounds.")
        ended = _block(body, running, rounds)
        finished = _merged(finished + [Branch(s, m) for s, m, jump in ended if jump == "break_loop"])
        running = _merged([Branch(s, m) for s, m, jump in ended if jump != "break_loop"])
    return _merged(finished + running)


def _merged(branches: list[Branch]) -> list[Branch]:
    """Return as few branches as describe the same mixture, or refuse if they are still too many."""
    alike = defaultdict(list)
    for state, memory, _ in branches:
        alike[memory].append(state)
    merged = [Branch(state, memory) for memory, group in alike.items() for state in group[0].fewest(group)]
    _refuse_too_many(merged)
    return merged


def _refuse_too_many(branches: list[Branch]) -> None:
    if branches and len(branches) > (limit := branches[0].state.max_branches):
        raise Unfit(f"its measurements and resets split it into over {limit:,} branches")
