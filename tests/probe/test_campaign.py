import os

import pytest

from agent_footprint.probe.campaign import stretched


@pytest.mark.parametrize(("load", "seconds"), [(0.2, 60), (2, 60), (7, 210), (80, 300)])
def test_the_default_timeout_grows_with_the_load_on_each_core(monkeypatch, load, seconds):
    monkeypatch.setattr(os, "getloadavg", lambda: (load, 0, 0))
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    assert stretched(60) == seconds
