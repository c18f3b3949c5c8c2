import pytest

from nox_native import hardware


@pytest.fixture(autouse=True)
def _no_driver(monkeypatch):
    monkeypatch.setattr(hardware, "detect", lambda: None)
    monkeypatch.setattr("nox_native.engines.caches.driver_stamp", lambda: "")
