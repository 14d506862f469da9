import pytest

import pytest_qomino._plugin.locate  # noqa: F401 - pytester would unload it after each run.
from pytest_qomino._suspects import search
from tests.plugin.project import _late_imports, project  # noqa: F401
from tests.report.conftest import browser, chromium  # noqa: F401


@pytest.fixture(autouse=True)
def _no_hidden_errors(monkeypatch):
    """For users, an error in the search only ends it."""
    monkeypatch.setattr(search, "HIDDEN_ERRORS", ())
