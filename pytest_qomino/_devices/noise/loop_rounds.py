"""How many rounds a loop counts for, if it ends on a condition.

Let one round spare a share f of the shots, and let the loop run N rounds. Then it spares the mean of f^N.
A witness qubit finds that mean in a simulation without noise. In each round it is turned by arccos(f) and
measured, which shrinks its Z by f.
"""

import math

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Clbit, Measure, Qubit
from qiskit.circuit.library import RYGate

from pytest_qomino._circuits.blocks import Block, Lowered, with_blocks
from pytest_qomino._circuits.lowering import Lowering
from pytest_qomino._circuits.program import Position
from pytest_qomino._circuits.size import can_break
from pytest_qomino._exact.steps import steps_of
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.runs import Run
from pytest_qomino._questions.states import Means
from pytest_qomino._states.state import Placed, State

_MAX_ROUNDS = 1000  # By then the errors of a loop have had all their effect.
_OPEN_ROUNDS = 10  # Taken for a loop that ends on a condition, in judging what decay could hide.


def usual_rounds(instruction: CircuitInstruction) -> int:
    """Return how often a forecast takes the blocks of some control flow to run."""
    if is_open_loop(instruction):
        return _OPEN_ROUNDS
    return min(_MAX_ROUNDS, len(instruction.operation.params[0])) if instruction.name == "for_loop" else 1


def is_open_loop(instruction: CircuitInstruction) -> bool:
    """Tell a `while` loop, or a `for` loop that a break can end."""
    if instruction.name == "for_loop":
        return can_break(instruction.operation.blocks[0])
    return bool(instruction.name == "while_loop")


def effective_rounds(circuit: QuantumCircuit, loop: Position, fidelity: float) -> float:
    """Return the fixed number of rounds that would spoil as many shots as the loop at that position does.

    `fidelity` is that of one round. The rounds of any loops around it are included.
    """
    witness, scratch = Qubit(), Clbit()
    wider = circuit.copy()
    wider.add_bits([witness, scratch])
    turn = CircuitInstruction(RYGate(math.acos(fidelity)), [witness])
    tick = [Lowered(turn, ()), Lowered(CircuitInstruction(Measure(), [witness], [scratch]), ())]

    def witnessed(one: Lowered) -> Lowered:
        if not one.blocks:
            return one
        blocks = [Block([witnessed(inner) for inner in block.instructions]) for block in one.blocks]
        if _position_of(one) == loop:
            blocks = [Block([*tick, *blocks[0].instructions])]
        return with_blocks(one, blocks)

    lowering = Lowering(wider)
    whole = Block([witnessed(one) for one in lowering.whole(wider).instructions])
    steps, wire = steps_of(whole.circuit(lowering.frame)), circuit.num_qubits
    (spared,) = ask(Means(Run(Placed(State(0, ()), ()), steps), [{wire: "Z"}])).value
    return math.log(min(1.0, max(spared, 1e-300))) / math.log(fidelity)


def _position_of(one: Lowered) -> Position:
    above = (
        step for index, (_, block) in zip(one.path, one.parents, strict=False) for step in (index, block)
    )
    return (*above, one.path[-1])
