"""The checks of a code, under mutation."""


def test_flows_and_detectors_kill_the_mutants_of_a_parity_check(project, quick_start):
    project.make(
        """
        def parity():
            circuit = QuantumCircuit(3, 1)
            circuit.cx(0, 2)
            circuit.cx(1, 2)
            circuit.measure(2, 0)
            return circuit

        def ones():
            circuit = QuantumCircuit(1, 1)
            circuit.x(0)
            circuit.measure(0, 0)
            return circuit

        def plus():
            circuit = QuantumCircuit(1)
            circuit.h(0)
            return circuit
        """,
        """
        from pytest_qomino import Detectors, Flows, Stabilizers

        def test_parity(qomino_assert):
            qomino_assert(lib.parity(), Flows("Z0*Z1 -> rec[0]", "X0*X1 -> X0*X1", zeros=[2]))

        def test_ones(qomino_assert):
            qomino_assert(lib.ones(), Detectors([], observables=[Detectors.odd([0])], distance=1))

        def test_plus(qomino_assert):
            qomino_assert(lib.plus(), Stabilizers("X"))
        """,
    )
    run = project.mutate()
    for line in ("cx(0, 2)", "cx(1, 2)", "x(0)", "h(0)"):
        statuses = {mutant["status"] for mutant in project.on_line(run, f"circuit.{line}").values()}
        assert statuses - {"equivalent"} == {"killed"}, run.output
