"""Show how far the mutants have got: in place on a terminal, and now and then in a log."""

import time

import pytest

from pytest_qomino._mutation.campaign import Campaign

_SECONDS_ON_A_TERMINAL, _SECONDS_IN_A_LOG = 0.2, 15


class Progress:
    def __init__(self, config: pytest.Config, campaign: Campaign) -> None:
        self._terminal = config.pluginmanager.get_plugin("terminalreporter")
        self._campaign, self._num_at_start = campaign, len(campaign.results)
        self._started_at, self._shown_at = time.monotonic(), float("-inf")
        self._num_shown = 0

    def show(self) -> None:
        if self._terminal is None:
            return
        is_live, now = bool(self._terminal.isatty), time.monotonic()
        results, total = self._campaign.results, self._campaign.num_mutants
        is_due = now - self._shown_at > (_SECONDS_ON_A_TERMINAL if is_live else _SECONDS_IN_A_LOG)
        if not is_due and (len(results) < total or self._num_shown == total):
            return
        num_survivors = sum(result is not None and result.status == "survived" for result in results.values())
        text = f"qomino mutants: {len(results):,} of {total:,} done, {num_survivors:,} survived"
        if (num_new := len(results) - self._num_at_start) > 0 and len(results) < total:
            text += f", about {(now - self._started_at) * (total - len(results)) / num_new:,.0f} s left"
        if self._shown_at < self._started_at:
            self._terminal.write_line("")
        if is_live:
            self._terminal.rewrite(text, erase=True)
        else:
            self._terminal.write_line(text)
        self._terminal.flush()
        self._shown_at, self._num_shown = now, len(results)
