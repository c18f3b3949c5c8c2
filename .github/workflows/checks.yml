name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: Lint and test on ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include:
          # The integration tests need Linux's loader, compiler and shells.
          - { system: ubuntu-latest, tests: tests }
          - { system: windows-latest, tests: tests/unit }
          - { system: macos-latest, tests: tests/unit }
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # the upgrade test installs a released commit
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - run: nox -s lint
      - run: nox -s tests -- "$TESTS"
        env:
          TESTS: ${{ matrix.tests }}
      - if: runner.os == 'Linux'
        run: nox -s tests -- -n0 -m slow
      - if: runner.os == 'Linux'
        run: nox -s docs
