import socket

import pytest
from genai_prices.data_snapshot import set_custom_snapshot

from agent_footprint.pricing import price_list


@pytest.fixture(autouse=True)
def installed_list(tmp_path, monkeypatch):
    """Each test starts and ends with the installed list and an empty cache folder."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield
    set_custom_snapshot(None)
    price_list.price_list.cache_clear()


@pytest.fixture
def no_network(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("prices must not be fetched"))
