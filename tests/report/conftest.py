import pytest

from tests.plugin.project import _late_imports, project  # noqa: F401
from tests.report.chromium import PROGRAM, Chromium


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    if PROGRAM is None:
        pytest.skip("chromium is not on PATH")
    browser = Chromium(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    """Whatever a test does, its page raises no error and loads nothing but itself."""
    chromium.resize(1135, 800)
    yield chromium
    assert chromium.heard("Runtime.exceptionThrown") + chromium.heard("Log.entryAdded") == []
    assert len(chromium.heard("Network.requestWillBeSent")) == 1
