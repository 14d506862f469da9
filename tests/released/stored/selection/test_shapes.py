from pathlib import Path

import pytest
import shapes


@pytest.mark.takes(1)
def test_area():
    assert shapes.area(3, 4) == int(Path("area.txt").read_text())


@pytest.mark.takes(2)
def test_perimeter():
    assert shapes.perimeter(3, 4) == 14


@pytest.mark.takes(4)
@pytest.mark.parametrize("number", [-1, 1])
def test_sign(number):
    assert shapes.sign(number) == number


@pytest.mark.takes(0.5)
@pytest.mark.qomino_always
def test_smoke():
    assert shapes.area(0, 0) == 0


@pytest.mark.takes(8)
def test_square():
    assert shapes.perimeter(2, 2) == shapes.area(2, 2)


@pytest.mark.takes(0.25)
def test_circle():
    pytest.skip("There are no circles.")
