import base64
import io
import struct
import wave
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from agent_footprint.model import Content, Media, Part
from agent_footprint.tokens import media
from agent_footprint.tokens.families import family_of
from agent_footprint.tokens.meter import measure
from agent_footprint.wire.sizes import decoded_size


def tokens_of(item, model):
    return measure(Part("media", b""), Content(media=item), family_of("chat", model)).tokens


def inline(data, kind="image", detail=None, encode=base64.b64encode):
    return Media(kind, None, encode(data).decode(), detail)


def picture(size, form="PNG", mode="RGB", **options):
    file = io.BytesIO()
    Image.new(mode, size).save(file, form, **options)
    return file.getvalue()


@pytest.mark.parametrize("size", [0, 1, 2, 3, 100, 101])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_padding_and_line_breaks_are_no_bytes(encode, size):
    assert decoded_size(encode(bytes(size)).decode()) == size


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
@pytest.mark.parametrize(
    "options",
    [
        {"form": "PNG"},
        {"form": "GIF"},
        {"form": "JPEG"},
        {"form": "JPEG", "progressive": True, "icc_profile": bytes(200_000)},
        {"form": "WEBP"},
        {"form": "WEBP", "lossless": True},
        {"form": "WEBP", "mode": "RGBA"},
    ],
    ids=lambda options: "-".join([options["form"], *options]),
)
def test_image_size(options, encode):
    assert media.image_size(inline(picture((333, 77), **options), encode=encode)) == (333, 77)


# The providers' own worked examples.
@pytest.mark.parametrize(
    ("model", "size", "detail", "tokens"),
    [
        ("gpt-4o", (1024, 1024), "high", 765),
        ("gpt-4o", (2048, 4096), "high", 1105),
        ("gpt-4o", (4096, 2048), "low", 85),
        ("gpt-6-astra", (1024, 1024), "high", 1229),
        ("gpt-6-astra", (2048, 2048), "high", 3000),
        ("gpt-6-astra", (1280, 720), None, 1104),
        ("claude-opus-4-8", (1920, 1080), None, 2691),
        ("claude-sonnet-4-5", (1092, 1092), None, 1521),
        ("gemini-2.5-flash", (300, 300), None, 258),
    ],
)
def test_image_tokens(model, size, detail, tokens):
    assert tokens_of(inline(picture(size, mode="1"), detail=detail), model) == tokens


def test_media_by_reference_gets_a_typical_size():
    assert media.image_size(Media("image")) == media.TYPICAL_IMAGE
    assert media.pages(Media("document")) == media.TYPICAL_PAGES
    assert media.seconds(Media("audio")) == media.TYPICAL_SECONDS


def test_pdf_pages():
    plain = picture((8, 8), "PDF", save_all=True, append_images=[Image.new("RGB", (8, 8))] * 2)
    packed = b"%PDF-1.5 <</Type/ObjStm>>stream\n" + zlib.compress(b"<</Type/Pages>>" + b"<</Type/Page>>" * 5)
    assert [media.pages(inline(document)) for document in (plain, packed)] == [3, 5]


def test_length_of_recordings():
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * 8000 * 3))
    mp3 = b"ID3\4\0\0\0\0\1\0" + bytes(128) + b"\xff\xfb\x90" + bytes(16_000 * 4)
    mp4 = b"\0\0\0\x08ftypmvhd" + struct.pack(">12xII", 600, 3000) + bytes(80)
    lengths = [media.seconds(inline(data)) for data in (file.getvalue(), mp3, mp4)]
    assert lengths == pytest.approx([3, 4, 5], abs=0.01)


STARTS = [
    b"\x89PNG",
    b"GIF8",
    b"\xff\xd8",
    b"RIFF....WEBPVP8X",
    b"RIFF....WAVEfmt ",
    b"....ftypmvhd",
    b"ID3",
    b"\xff\xfb",
]


@given(
    st.sampled_from(STARTS),
    st.binary(max_size=60),
    st.text(max_size=3),
    st.sampled_from(["image", "audio", "video", "document"]),
    st.sampled_from(["gpt-4o", "gpt-6", "claude-opus-5", "gemini-3-pro"]),
)
def test_damaged_media_still_gets_a_figure(start, rest, junk, kind, model):
    item = Media(kind, None, base64.b64encode(start + rest).decode() + junk)
    assert 0 <= tokens_of(item, model) < 10**8


@pytest.mark.parametrize("header", [struct.pack(">12xII", 1000, 2**32 - 1), struct.pack(">B19xIQ", 1, 1, 2**64 - 1)])
def test_a_video_of_unknown_length(header):
    assert media.seconds(inline(b"\0\0\0\x08ftypmvhd" + header + bytes(80))) == media.TYPICAL_SECONDS
