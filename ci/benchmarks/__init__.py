"""The parts of `ci/bench.py`."""
