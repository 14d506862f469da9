import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Let the mark `takes` set a test's duration."""
    report = yield
    report.duration = item.get_closest_marker("takes").args[0] if call.when == "call" else 0.0
    return report
