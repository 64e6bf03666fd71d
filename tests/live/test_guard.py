from collections.abc import Sequence

import pytest
from mitmproxy import http
from mitmproxy.test import taddons, tflow

from agent_footprint.live.guard import _LONGEST_ERROR_BODY, guarded
from tests.support.live import KEY


def stored_error_body(body, headers):
    with taddons.context() as context:
        context.options.add_option("footprint_keep_header", Sequence[str], [], "")
        request = http.Request.make("POST", "http://host/v1/responses", b"{}", headers)
        flow = guarded(tflow.tflow(req=request, resp=http.Response.make(400, body)))
        context.master._legacy_log_events.uninstall()
        return flow.get_state()["response"]["content"]


@pytest.mark.parametrize("place", [0, 300_000, _LONGEST_ERROR_BODY - 12, _LONGEST_ERROR_BODY + 12])
def test_no_part_of_a_key_is_stored_wherever_an_error_repeats_it(place):
    stored = stored_error_body(b"." * place + KEY.encode(), {"x-api-key": KEY})
    assert stored.strip(b".") in (b"", b"[redacted]")


def test_a_long_error_is_stored_whole_where_no_key_was_sent():
    body = b"." * (_LONGEST_ERROR_BODY + 1)
    assert stored_error_body(body, {}) == body
