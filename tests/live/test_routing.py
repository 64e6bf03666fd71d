import pytest

from agent_footprint.live.routing import is_exempt, is_loopback


@pytest.mark.parametrize(
    ("host", "no_proxy", "expected"),
    [
        ("api.corp.test", "localhost, .CORP.test", True),
        ("corp.test", "*.corp.test", True),
        ("notcorp.test", "corp.test", False),
        ("corp.test", "corp.test:443", True),
        ("corp.test", "corp.test:8443", False),
        ("10.1.2.3", "10.0.0.0/8", True),
        ("::1", "[::1]", True),
        ("anything", "*", True),
        ("anything", "", False),
    ],
)
def test_no_proxy(host, no_proxy, expected):
    assert is_exempt(host, 443, no_proxy) is expected


def test_loopback():
    hosts = ["localhost", "a.localhost", "127.1.2.3", "[::1]", "localhost.test", "10.0.0.1"]
    assert list(map(is_loopback, hosts)) == [True, True, True, True, False, False]
