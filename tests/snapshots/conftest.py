# pytester unloads what a run in this process imports, so load it once.
import pytest_qomino._expectations.snapshot
import pytest_qomino._plugin.snapshots.ledger  # noqa: F401
from tests.plugin.project import _late_imports, project  # noqa: F401
