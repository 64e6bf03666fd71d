import json

import pytest

from agent_footprint.wire.sizes import json_size, utf8


@pytest.mark.parametrize("text", ["", "".join(map(chr, range(0x300))), 'a "b"\\n\n', "中😀\u2028", "\ud83d\\\ude00"])
def test_a_texts_size_is_that_of_its_json(text):
    assert json_size(text) == len(utf8(json.dumps(text, ensure_ascii=False)))
