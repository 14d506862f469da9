name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7

      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"

      # The repository variable holds what pip needs to find pytest-qomino: a git URL or the path of a wheel.
      - name: Install
        run: python -m pip install --editable . "$QOMINO_SOURCE"
        env:
          QOMINO_SOURCE: ${{ vars.QOMINO_SOURCE }}

      # A cache entry cannot be replaced, so each run saves a new one and restores the latest.
      - name: Restore the history
        uses: actions/cache/restore@v6
        with:
          path: .qomino
          key: qomino-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: qomino-${{ runner.os }}-

      - name: Run the tests that matter
        if: github.event_name == 'pull_request'
        run: python -m pytest --qomino-select qaoa

      - name: Run and record every test
        if: github.event_name == 'push'
        run: python -m pytest --qomino-record

      # Also after a failure, which the history should remember.
      - name: Save the history
        if: ${{ always() && hashFiles('.qomino/history.sqlite') != '' }}
        uses: actions/cache/save@v6
        with:
          path: .qomino
          key: qomino-${{ runner.os }}-${{ github.run_id }}-${{ github.run_attempt }}
