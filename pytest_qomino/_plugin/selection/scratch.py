"""Tell the observer where pytest keeps this run's temporary folders."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_qomino._selection.recording.observer import Observer


class Scratch:
    def __init__(self, config: pytest.Config, observer: Observer) -> None:
        self._observer = observer
        if config.option.basetemp:
            folder = config.invocation_params.dir / config.option.basetemp
            observer.places.add_scratch(str(folder))
            # xdist gives each local worker a folder inside the controller's.
            if hasattr(config, "workerinput") and folder.name == f"popen-{config.workerinput['workerid']}":
                observer.reads.of_workers = observer.places.name(str(folder.parent))

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self) -> Generator[None, Any, Any]:
        value = yield
        # To ask for the folder makes it, and removes old ones. So wait until a test needs it.
        if type(value) in (pytest.TempPathFactory, pytest.TempdirFactory):
            self._observer.guarded(lambda: self._observer.places.add_scratch(str(value.getbasetemp())))
        return value
