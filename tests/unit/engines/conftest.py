import pytest

from nox_native.host import hardware


@pytest.fixture(autouse=True)
def _no_driver(monkeypatch):
    monkeypatch.setattr(hardware, "detect", lambda: None)
    monkeypatch.setattr("nox_native.engine_cache.machine_parts.driver_stamp", lambda: "")
