"""The tab of tests against devices, in a browser."""

from tests.report.test_reading import boxes, opened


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
    names = [name.partition("::")[2] for name in browser.texts(".devices .name")]
    assert names == ["test_it[ψ]", "test_it[量子]"]
    close, clear = browser.texts(".devices dd strong")
    assert close == "best, within chance"
    assert clear == "best"


def test_on_a_phone_names_keep_the_width_and_each_cell_names_its_device(project, browser):
    source = """
        def test_a_long_and_telling_name_for_a_bell_pair(qomino_assert): right()
        def test_wrong(qomino_assert): qomino_assert(bell(), "01", exact=False)
    """
    report = opened(project, browser, source, "--qomino-backend=fake_manila,fake_lima,fake_quito")
    browser.resize(360, 700)
    browser.click("#show-devices")
    assert all(box["height"] < 60 for box in boxes(browser, ".devices .name"))
    assert browser.evaluate("document.documentElement.scrollWidth") <= 360
    browser.search("wrong")
    assert browser.texts(".devices .name") == ["test_it.py::test_wrong"]
    assert browser.texts(".devices dt") == ["fake_manila", "fake_lima", "fake_quito"]
    assert browser.texts(".devices .badge") == ["bug"] * 3
    assert browser.texts(".devices strong") == []
    assert [row["best"] is None for row in report["devices"][0]["tests"]] == [False, True]
