"""A unit test that touches the network or starts a process fails."""

import socket
import subprocess

import pytest


@pytest.fixture(autouse=True)
def _sealed(monkeypatch):
    def refuse(*_, **__):
        pytest.fail("unit tests use no network and no subprocess")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(subprocess.Popen, "__init__", refuse)
