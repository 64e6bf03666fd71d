import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from genai_prices.data_snapshot import set_custom_snapshot

from agent_footprint.pricing import price_list
from agent_footprint.pricing.prices import Prices
from tests.support.invoke import footprint

MODEL = {"id": "claude-next", "match": {"equals": "claude-next"}, "prices": {"input_mtok": 7, "output_mtok": 21}}
PROVIDER = {"id": "anthropic", "name": "A", "api_pattern": "none", "model_match": {"contains": "claude"}}
PAGES = {
    "/list": json.dumps([PROVIDER | {"models": [MODEL]}]),
    "/empty": "[]",
    "/page": "<html>Sign in</html>",
    "/other": '[{"id": 1}]',
}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path in PAGES else 404)
        self.end_headers()
        self.wfile.write(PAGES.get(self.path, "").encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def input_price_in_a_later_run():
    set_custom_snapshot(None)
    price_list.price_list.cache_clear()
    rates = Prices().rates("claude-next", None, None, 0)
    return rates and pytest.approx(rates.input * 1e6)


def test_nothing_is_fetched_unasked(no_network):
    assert "as installed with genai-prices" in footprint("prices").stdout
    assert footprint("prices", "--url", "http://127.0.0.1:1").exit_code == 2


def test_a_fetched_list_serves_until_another_release_is_installed(mirror, tmp_path, monkeypatch):
    assert input_price_in_a_later_run() is None
    assert str(tmp_path) in footprint("prices", "--update", "--url", f"{mirror}/list").stdout
    assert input_price_in_a_later_run() == 7
    monkeypatch.setattr(price_list, "version", lambda _: "99.0")
    assert input_price_in_a_later_run() is None


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/gone", "404"), ("/empty", "is empty"), ("/page", "not a price list"), ("/other", "not a price list")],
)
def test_a_failed_update_keeps_the_earlier_list(mirror, path, cause):
    footprint("prices", "--update", "--url", f"{mirror}/list")
    result = footprint("prices", "--update", "--url", mirror + path)
    assert (result.exit_code, cause in result.stderr, mirror in result.stderr) == (2, True, True)
    assert input_price_in_a_later_run() == 7


def test_a_damaged_list_is_named_and_an_update_mends_it(mirror):
    footprint("prices", "--update", "--url", f"{mirror}/list")
    path = price_list.kept_path()
    path.write_bytes(path.read_bytes()[:200])
    price_list.price_list.cache_clear()
    assert f"{path}: the fetched price list is damaged" in footprint("prices").stderr
    assert footprint("prices", "--update", "--url", f"{mirror}/list").exit_code == 0
