"""Test a circuit against a function on many inputs, where no proof fits."""

from typing import TYPE_CHECKING, Any

from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import NUM_TESTED_INPUTS
from pytest_qomino._engines.boolean.proofs import GATE_COST, proved
from pytest_qomino._exact.steps import count_gates
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.functions import Computation, ComputesFunction, RightOnSome

if TYPE_CHECKING:
    from pytest_qomino._boolean.comparing import FunctionComparison, Task

_METHOD = "tested inputs"
_QUICK_GATE_COST = 5
_FIRST_INPUTS = 512  # They show most faults.
_LEAST_REPEATS = 8
_MAX_SHRINKING_GATES = 300_000
_MAX_SHRINKING_ROUNDS = 100


class ManyInputs(Engine[ComputesFunction], answers=(ComputesFunction,)):
    samples = True

    def cost(self, question: ComputesFunction) -> float:
        return 500_000 + 2 * GATE_COST * question.num_gates

    def answer(self, question: ComputesFunction, budget: float) -> Answer[Computation]:
        from pytest_qomino._boolean import sampling

        task, tests = question.task, _Tests(question.task)
        inputs, is_all = sampling.sample(task, _FIRST_INPUTS)
        tests.run(inputs)
        if tests.fault is None and not is_all:
            inputs, is_all = sampling.sample(task, NUM_TESTED_INPUTS)
            tests.run(inputs)
        if tests.fault is None and is_all and tests.has_random_results:
            # Each input has met just one result of each measurement.
            tests.run(inputs * max(_LEAST_REPEATS, NUM_TESTED_INPUTS // len(inputs)))
        if tests.fault is None and tests.unfired and not is_all:
            from pytest_qomino._boolean.steering import firing

            tests.run([*inputs[:1], *firing(task, tests.unfired)])
        if is_all and not inputs:
            raise task.specification.refuse_empty()
        if tests.fault is not None:
            return Answer(Computation(_shrunk(question, tests.fault)), _METHOD)
        question.findings.was_tested = True
        if is_all and not tests.has_random_results:
            return proved(question, tests.worst, "every input")
        count = len(tests.tried)
        if not is_all and count < NUM_TESTED_INPUTS:
            raise Unfit(
                f"only {count:,} inputs were found that where admits, and tests take {NUM_TESTED_INPUTS:,}"
            )
        if question.needs_proof:
            raise Unfit(f"{count:,} inputs show no fault, but that is no proof")
        found = Computation(
            tests.worst, count, tuple(sorted(tests.unfired)), tuple(question.findings.obstacles)
        )
        doubt = f"{count:,} inputs were tried"
        if tests.has_random_results:
            doubt += ", with random results of the measurements"
        return Answer(found, _METHOD, doubt)


class FewInputs(Engine[RightOnSome], answers=(RightOnSome,)):
    def cost(self, question: RightOnSome) -> float:
        return 100 + _QUICK_GATE_COST * (count_gates(question.task.steps) + len(question.task.starts))

    def answer(self, question: RightOnSome, budget: float) -> Answer[bool]:
        from pytest_qomino._boolean.comparing import is_right_on

        return Answer(is_right_on(question.task, question.inputs), _METHOD)


class _Tests:
    """What lists of inputs have shown so far. Lists must share an input, against which phases count."""

    def __init__(self, task: "Task") -> None:
        self._task = task
        self.tried: set[int] = set()
        self.has_random_results = False
        self._has_fired: dict[int, bool] = {}
        self._comparisons: list[FunctionComparison] = []

    def run(self, inputs: list[int]) -> None:
        from pytest_qomino._boolean.comparing import compare

        def listen(gate: int, rows: Any) -> None:
            self._has_fired[gate] = self._has_fired.get(gate, False) or rows != 0

        if inputs:
            algebra, wanted = self._task.specification.listed(inputs)
            self._comparisons.append(compare(self._task, algebra, wanted, listen))
            self.has_random_results |= algebra.num_results > 0
            self.tried.update(inputs)

    @property
    def fault(self) -> "FunctionComparison | None":
        return next((one for one in self._comparisons if one.fault is not None), None)

    @property
    def worst(self) -> "FunctionComparison":
        return max(self._comparisons, key=lambda one: one.angle)

    @property
    def unfired(self) -> set[int]:
        return {gate for gate, has_fired in self._has_fired.items() if not has_fired}


def _shrunk(question: ComputesFunction, found: "FunctionComparison") -> "FunctionComparison":
    """Return the fault on ever simpler inputs, for as long as there is one."""
    from pytest_qomino._boolean.comparing import compare
    from pytest_qomino._boolean.sampling import simpler

    task = question.task
    for _ in range(min(_MAX_SHRINKING_ROUNDS, _MAX_SHRINKING_GATES // (1 + question.num_gates))):
        assert found.fault is not None
        bits = found.fault.point.bits
        inputs = [*simpler(task.specification, bits), getattr(found.fault, "other", bits)]
        try:
            again = compare(task, *task.specification.listed(inputs, found.fault.point.ones))
        except Unfit:
            break
        if again.fault is None or again.fault.point.bits == bits:
            break
        found = again
    return found
