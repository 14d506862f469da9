"""A slice of the laws. `python -m benchmarks.laws` runs 20,000 cases."""

import inspect
from dataclasses import replace

import pytest

import pytest_qomino
from pytest_qomino._assertions.assertion import Assertion
from tests.laws import cases
from tests.laws.changes import CHANGES
from tests.laws.kinds import KINDS

pytestmark = pytest.mark.filterwarnings("ignore:Qiskit backend .* has no QubitProperties")

IN_THIS_PROCESS = [name for name in CHANGES if name not in cases.WAYS]
ALONE = [name for name in CHANGES if name.startswith("alone")]
MAY_BE_REFUSED = (
    "padded with idle qubits",
    "padded with ancillas",
    "keys renamed",
    "keys reordered",
    "routed",
)
"""These can pass a limit of size, or leave two readings of which bits are meant."""
FIRST_OF_EACH_CLASS = [name for name in KINDS if "," not in name]


def assert_holds(case):
    """Return the result of a case. A broken one is shrunk first."""
    result = cases.judge(**case)
    if not result["holds"]:
        case = cases.shrunk(case)
        result = cases.judge(**case)
        pytest.fail(f"cases.judge(**{case}) is {result['outcome']}: {result['message']}", pytrace=False)
    return result


def case_of(kind, *changes, seed=0, is_right=True, width=13):
    return {"kind": kind, "seed": seed, "is_right": is_right, "changes": list(changes), "width": width}


def test_every_public_kind_has_joined():
    def kind_of(cls):
        return Assertion.kind_of(object.__new__(cls))

    public = {name: getattr(pytest_qomino, name) for name in pytest_qomino.__all__}
    classes = {
        name: cls for name, cls in public.items() if inspect.isclass(cls) and not issubclass(cls, Exception)
    }
    kinds = {name for name, cls in classes.items() if kind_of(cls) is not Assertion.kind_of("0")}
    assert {*kinds, "state"} == set(FIRST_OF_EACH_CLASS), "Give each kind an entry in tests/laws/kinds.py."
    for name in kinds:
        assert isinstance(cases.build(**case_of(name))[1]["expected"], public[name])


@pytest.mark.parametrize("kind", KINDS)
def test_each_change_by_itself(kind):
    assert KINDS[kind].keeps <= CHANGES.keys()
    assert cases.judge(**case_of(kind))["outcome"] == "pass"
    assert cases.judge(**case_of(kind, is_right=False))["outcome"] == "bug"
    for seed, change in enumerate(IN_THIS_PROCESS):
        if change in KINDS[kind].keeps:
            is_right = (seed + list(KINDS).index(kind)) % 2 == 0
            result = assert_holds(case_of(kind, change, seed=seed, is_right=is_right))
            assert result["made"] == [change]
            assert result["outcome"] != "refused" or change in MAY_BE_REFUSED, f"{change}: {result}"


def test_the_widths_follow_the_source():
    assert {14, 15, 24, 25} <= set(cases.widths())


def test_changes_together():
    drawn = [cases.draw(number) for number in range(8 * len(KINDS))]
    quick = [case for case in drawn if case["width"] not in cases.DEAR_WIDTHS]
    outcomes = [
        assert_holds(case)["outcome"] for case in quick if set(case["changes"]).isdisjoint(cases.WAYS)
    ]
    assert outcomes.count("refused") < 0.05 * len(outcomes)


@pytest.mark.parametrize("kind", FIRST_OF_EACH_CLASS)
def test_alone_in_a_new_process(kind):
    index = FIRST_OF_EACH_CLASS.index(kind)
    case = case_of(kind, ALONE[index % len(ALONE)], is_right=index % 4 != 3)
    assert assert_holds(case)["outcome"] != "refused"


def test_devices_in_another_order():
    assert assert_holds(case_of("state", "devices in another order", seed=1))["outcome"] in ("pass", "noise")


def test_a_broken_law_is_caught_and_shrunk(monkeypatch):
    def emptied(subject, rng):
        return replace(subject, circuit=subject.circuit.copy_empty_like())

    monkeypatch.setitem(CHANGES, "emptied", replace(CHANGES["barrier"], make=emptied))
    case = case_of("Unitary", "idle qubit", "barrier", "emptied", "QPY")
    result = cases.judge(**case)
    assert (result["outcome"], result["holds"]) == ("bug", False)
    assert cases.shrunk(case)["changes"] == ["emptied"]


def test_an_exception_is_no_refusal(monkeypatch):
    monkeypatch.setattr(pytest_qomino, "check", lambda *_, **__: next(iter(())))
    result = cases.judge(**case_of("state"))
    assert (result["outcome"], result["holds"]) == ("crashed", False)
    assert "StopIteration" in result["message"]
