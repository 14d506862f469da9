"""The tab of tests against devices, in a browser."""


def test_names_are_as_typed_and_a_lead_within_chance_says_so(project, browser):
    project.write(
        """
        import pytest
        from qiskit import QuantumCircuit

        @pytest.mark.parametrize("depth", [0, 150], ids=["ψ", "量子"])
        def test_it(qomino_assert, depth):
            circuit = QuantumCircuit(2)
            for _ in range(depth):
                circuit.cx(0, 1)
                circuit.barrier()
            qomino_assert(circuit, "00", shots=256)
        """
    )
    project.run("--qomino-backend=fake_manila,fake_cairo", "--qomino-report=report.html")
    browser.open(project.path / "report.html")
    browser.click("#show-devices")
    names = [name.partition("::")[2] for name in browser.texts(".devices th code")]
    assert names == ["test_it[ψ]", "test_it[量子]"]
    close, clear = browser.texts(".devices td strong")
    assert close.endswith("(best, but within chance)")
    assert clear.endswith("(best)")
