# What Linux cannot show: Apple's compiler, and that dyld accepts the libraries that we have patched and signed.
name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: macos-${{ github.ref }}
  cancel-in-progress: true

jobs:
  samples:
    name: C, C++ and real crates
    runs-on: macos-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - run: python -m pip install .
      - run: bash ci/build_samples.sh
