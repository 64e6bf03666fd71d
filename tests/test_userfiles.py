import codecs

import pytest

from agent_footprint import FootprintError
from agent_footprint.userfiles import read_json, read_text, read_toml

TEXT = 'a = 1\r\nb = "café"\r\n'


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
)
def test_any_unicode_encoding_reads_alike(encoding, tmp_path):
    path = tmp_path / "file.toml"
    path.write_bytes(TEXT.encode(encoding))
    assert read_toml(path) == {"a": 1, "b": "café"}


@pytest.mark.parametrize(
    ("data", "place"),
    [
        (TEXT.encode("cp1252"), "line 2, column 9: the byte 0xE9 is not valid UTF-8"),
        (codecs.BOM_UTF8 + "é".encode() + b"\xff", "line 1, column 2: the byte 0xFF is not valid UTF-8"),
        (b"a\rb\r\x93c", "line 3, column 1: the byte 0x93 is not valid UTF-8"),
        (
            codecs.BOM_UTF16_LE + "ab".encode("utf-16-le") + b"c",
            "line 1, column 3: the byte 0x63 is not valid UTF-16-LE",
        ),
    ],
)
@pytest.mark.parametrize("read", [read_text, read_toml, read_json])
def test_a_file_that_does_not_decode_gets_the_place_and_the_fix(read, data, place, tmp_path):
    path = tmp_path / "file"
    path.write_bytes(data)
    with pytest.raises(FootprintError) as raised:
        read(path)
    assert str(raised.value) == f"{path}: {place}; save the file as UTF-8"
