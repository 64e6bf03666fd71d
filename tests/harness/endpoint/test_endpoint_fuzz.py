import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_footprint.harness.endpoint import Endpoint, StepwiseScript, WantedCall
from agent_footprint.harness.endpoint.schemas import example
from tests.support.endpoint import REQUESTS, send

REQUEST_WORDS = (
    "model input messages contents tools tool_choice role content parts type name function text format schema stream "
    "previous_response_id call_id output response_format generationConfig user tool namespace function_call_output"
)
SCHEMA_WORDS = "type properties items anyOf enum $ref # minimum minItems maxLength object array string integer"


def values(words):
    word = st.sampled_from(words.split())
    leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | word
    return st.recursive(leaves | st.just("\ud800"), lambda inner: st.lists(inner) | st.dictionaries(word, inner))


@pytest.fixture(scope="module")
def endpoint():
    with Endpoint(StepwiseScript(WantedCall("name")), max_requests=None, on_end=lambda served: None) as endpoint:
        yield endpoint


@given(st.sampled_from(list(REQUESTS)), st.dictionaries(st.sampled_from(REQUEST_WORDS.split()), values(REQUEST_WORDS)))
def test_any_json_object_gets_a_whole_answer(endpoint, dialect, fields):
    path, body = REQUESTS[dialect]
    with send(endpoint, path, body | fields) as response:
        assert (response.status, bool(response.read())) == (200, True)


@given(values(SCHEMA_WORDS))
def test_any_schema_gives_json(schema):
    assert json.dumps(example(schema), allow_nan=False)
