"""Whether flows hold on every input: by a stabilizer state, or by the matrices of a narrow circuit."""

import numpy as np

from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_FLOW_INPUTS
from pytest_qomino._engines._stabilizers import CliffordsAlone, WithRotations, breaking, on_bell_pairs
from pytest_qomino._exact.dense import column_wires
from pytest_qomino._exact.simulator import pauli_sequence
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.parities import BrokenFlows, sign_of
from pytest_qomino._questions.processes import inputs_of

_FLOW_COST = 50


class StabilizerFlows(CliffordsAlone, Engine[BrokenFlows], answers=(BrokenFlows,)):
    def cost(self, question: BrokenFlows) -> float:
        size = question.process.num_gates + len(question.process.starts)
        return self.start_cost + self.gate_cost * size + _FLOW_COST * len(question.flows)

    def answer(self, question: BrokenFlows, budget: float) -> Answer[list[float]]:
        states, partners = on_bell_pairs(question.process, self.work(budget))
        chances = [breaking(flow, states, partners) for flow in question.flows]
        accepts = question.tolerance.accepts
        if all(accepts(1 - one.average) for one in chances) and not all(
            accepts(1 - one.worst) for one in chances
        ):
            raise Unfit("a flow holds on nearly every input, but perhaps not on all")
        return Answer([chance.average for chance in chances], self.method)


class StabilizerFlowsWithRotations(WithRotations, StabilizerFlows, answers=(BrokenFlows,)):
    pass


class FlowsByMatrices(Engine[BrokenFlows], answers=(BrokenFlows,)):
    """In each branch, the flow P -> Q says that Q K = K P for the Kraus operator K."""

    def cost(self, question: BrokenFlows) -> float:
        num_inputs = len(question.process.starts)
        if num_inputs > MAX_FLOW_INPUTS:
            raise Unfit(f"matrices take at most {MAX_FLOW_INPUTS} qubits that do not start in 0")
        return question.process.cost(num_inputs) + len(question.flows) * (500 + 0.001 * 8**num_inputs)

    def answer(self, question: BrokenFlows, budget: float) -> Answer[list[float]]:
        process = question.process
        inputs = inputs_of(process, None)
        branches, columns = process.branches(inputs), column_wires(inputs)
        wires = [*columns, *process.wires]
        chances = []
        for flow in question.flows:
            on_columns = {columns[process.starts.index(wire)]: letter for wire, letter in flow.before.items()}
            transposing = (-1) ** list(flow.before.values()).count("Y")
            errors = np.zeros_like(inputs)
            for branch in branches:
                both = branch.state.copy()
                both.run(pauli_sequence(on_columns | dict(flow.after)))
                difference = branch.state.rows(wires) - transposing * sign_of(flow, branch) * both.rows(wires)
                residue = difference.reshape(-1, len(inputs)) / 2
                errors += residue.conj().T @ residue
            chances.append(float(np.linalg.eigvalsh(errors)[-1]))
        return Answer(chances, "matrix")
