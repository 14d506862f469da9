"""The lines of source that the failure of a `Computes` points at, at any width."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from pytest_qomino._boolean.comparing import Task
from pytest_qomino._boolean.locating import Locator
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.blocks import Block, Lowered
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._core.suspect import Blame
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._diagnosis.rewiring import Gain, Rewiring
from pytest_qomino._exact.steps import as_one_sequence, steps_of
from pytest_qomino._gate_calls.gates import standard_gate

_MOST_WEIGHT = 0.1  # That of a suspect that is no repair.
_WEIGHT_OF_A_MEETING = 0.8
_GAIN_POWER = 3
_MAX_GATES_TRIED = 8_000_000
_FLIP_FOR_A_SIGN = {"z": "cx", "cz": "ccx"}
_MEETS = "Run from the input and back from the right output, the circuit nearly meets itself here."
_ODD_MEASUREMENT = "An ancilla is usually measured away by an H, a measurement and signs, and this differs."


def blames(task: Task, inputs: Sequence[int], program: Program, binding: Binding) -> Iterator[Blame]:
    """Yield one gate for each line that these inputs point at."""
    gates, odd = _reversible(program)
    if odd:
        yield from (Blame(one.path, _ODD_MEASUREMENT, _MOST_WEIGHT) for one in odd)
        return
    sequence = as_one_sequence(steps_of(Block(gates).circuit(program.frame)))
    assert sequence is not None
    outline, locator = Outline(binding.bind(program.source, "The circuit")), Locator(task, sequence, inputs)
    by_place, votes = defaultdict(list), locator.meetings()
    for number, gate in enumerate(gates):
        node = outline.at(gate.path)
        by_place[node.place or node.path].append(number)

    def meeting(line: list[int]) -> float:
        own = [votes[number] for number in line if number in votes]
        return float(np.max(own, axis=0).mean()) if own else 0.0

    lines = sorted(by_place.values(), key=meeting, reverse=True)
    gains = [Gain()] * len(lines)
    if flips := locator.flips():
        width = max(map(len, task.specification.fields))
        rewiring = Rewiring(
            flips, lines, locator.num_wires, 0, lost={1: 2, 2: 3, 0: 1}, strides=[width, 2 * width]
        )
        gains = rewiring.gains(locator.wrong_bits, _MAX_GATES_TRIED)
    for line, gain in zip(lines, gains, strict=True):
        path = gates[max(line, key=lambda number: meeting([number]))].path
        weight, words = max(
            (gain.weight**_GAIN_POWER, f"{gain.words} would mend {gain.share:.0%} of the wrong bits."),
            (_WEIGHT_OF_A_MEETING * meeting(line), _MEETS),
        )
        if weight > 0:
            yield Blame(path, words, round(_MOST_WEIGHT * weight, 9))


def _reversible(program: Program) -> tuple[list[Lowered], list[Lowered]]:
    """Return gates that do to bits what the program does, and the instructions for which there are none.

    An ancilla that is measured away after an H is as good as flipped by what its correction reads.
    """
    gates: list[Lowered] = []
    odd, measured = [], {}
    for index, one in enumerate(program.block.instructions):
        name, qubits, clbits = one.instruction.name, one.instruction.qubits, one.instruction.clbits
        if name in (*IDLING, "global_phase", "reset") or index in program.final_instructions:
            continue
        if name == "measure":
            last = next((gate for gate in reversed(gates) if qubits[0] in gate.instruction.qubits), None)
            if last is None or last.instruction.name != "h":
                odd.append(one)
            else:
                del gates[max(at for at, gate in enumerate(gates) if gate is last)]
                measured[clbits[0]] = qubits[0]
        elif name == "if_else" and len(clbits) == 1 and clbits[0] in measured:
            ancilla = measured.pop(clbits[0])
            for inner in one.blocks[0].instructions:
                own = inner.instruction
                if own.name in _FLIP_FOR_A_SIGN and ancilla not in own.qubits:
                    flip = own.replace(
                        operation=standard_gate(_FLIP_FOR_A_SIGN[own.name]), qubits=[*own.qubits, ancilla]
                    )
                    gates.append(inner._replace(instruction=flip))
                elif (own.name, own.qubits) != ("x", (ancilla,)):
                    odd.append(inner)
        elif one.blocks or name == "store":
            odd.append(one)
        else:
            gates.append(one)
    return gates, odd
