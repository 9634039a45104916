"""Compression and encodings."""

import bz2
import gzip
import lzma

import pytest
from imagecodecs import zstd_encode

from hpcsift import Error
from hpcsift.core.files import decoding
from hpcsift.core.files.decoding import line_blocks, read_text

TEXT = "name,time [µs]\n" + "".join(f"größe {number},{number}.5\n" for number in range(50_000))
COMPRESSORS = {"gz": gzip.compress, "zst": zstd_encode, "xz": lzma.compress, "bz2": bz2.compress}


def streamed(path, encoding=None):
    notices = []
    text = b"".join(line_blocks(path, notices, encoding, size=1000)).decode()
    return text, [notice.code for notice in notices]


def whole(path, encoding=None):
    notices = []
    text = read_text(path, 2**30, notices, encoding)
    return text, [notice.code for notice in notices]


@pytest.fixture(params=[streamed, whole])
def read(request):
    return request.param


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compression_is_known_by_the_contents_and_not_by_the_name(saved, read, suffix):
    text = "a,1\n"
    assert read(saved(COMPRESSORS[suffix](text.encode()), "wrong.gz")) == (text, [])
    assert read(saved(text, f"unpacked.{suffix}")) == (text, [])


@pytest.mark.parametrize("suffix", ["gz", "zst", "xz"])
def test_compressed_data_that_stops_short_is_read_up_to_there(saved, read, suffix):
    text, codes = read(saved(COMPRESSORS[suffix](TEXT.encode())[:-200]))
    assert TEXT.startswith(text[:-1])
    assert len(text) > len(TEXT) / 2
    assert codes == ["cut_off"]


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_damaged_compressed_data_is_an_error(saved, suffix):
    start = COMPRESSORS[suffix](b"a,1\n")[:4]
    with pytest.raises(Error, match="its data is damaged"):
        whole(saved(start + b"Z\0" + b"\xff" * 500))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_read_without_a_warning(saved, read, encoding):
    assert read(saved(TEXT.replace("\n", "\r\n").encode(encoding))) == (TEXT, [])


@pytest.mark.parametrize(
    "text",
    [
        "name,time [µs]\n" + "plain,1.5\nβ-cache,2.5\n" * 200,
        "t,°C\n1,2\n",
        "\x1b[1;32mjob 7 starts\x1b[0m\nname,time\ngröße,1\n",
        "name,time\n名前,1\n",
    ],
    ids=["Greek", "degrees", "colours", "Japanese"],
)
def test_utf8_is_utf8_however_little_it_looks_like_a_language(saved, read, text):
    assert read(saved(text)) == (text, [])


def test_cp1252_is_read_with_a_warning_that_naming_it_spares(saved, read):
    path = saved("name,price\ncafé,5 €\n".encode("cp1252"))
    assert read(path) == ("name,price\ncafé,5 €\n", ["encoding_assumed"])
    assert read(path, "cp1252") == ("name,price\ncafé,5 €\n", [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_log_that_is_cut_inside_a_character_keeps_its_encoding(saved, read, encoding):
    assert read(saved("1 µs\n2 µ".encode(encoding)[:-1])) == ("1 µs\n2 \ufffd", [])


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_byte_after_the_first_block_that_does_not_fit_is_an_error_with_its_line(saved, monkeypatch, line_end):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1000)
    text = "tea,1\n" * 100_000 + "café,2\ntea,3\n"
    path = saved(text.replace("\n", line_end).encode("cp1252"))
    with pytest.raises(Error, match=r"line 100001: this line is not UTF-8.*--encoding"):
        streamed(path)
    assert streamed(path, "cp1252") == (text, [])
    assert whole(path) == (text, ["encoding_assumed"])


@pytest.mark.parametrize("length", [10, 996, 5000])
def test_nul_amid_the_text_is_reported_and_a_tail_of_it_is_not(saved, read, length):
    assert read(saved("a,1\n" + "\0" * length + "b,2\n")) == ("a,1\nb,2\n", ["skipped_bytes"])
    assert read(saved("a,1\n" + "\0" * length)) == ("a,1\n", [])


def test_utf16_with_no_byte_order_mark_is_a_warning_until_it_is_named(saved, read):
    path = saved("Замер,1\n".encode("utf-16-le"))
    assert read(path)[1] == ["skipped_bytes"]
    assert read(path, "utf-16-le") == ("Замер,1\n", [])


def test_text_that_fits_none_of_our_encodings_asks_for_its_own(saved, read):
    path = saved("a、b,1\n".encode("shift_jis"))
    with pytest.raises(Error, match="--encoding"):
        read(path)
    assert read(path, "shift_jis") == ("a、b,1\n", [])


@pytest.mark.parametrize(("encoding", "line"), [("ascii", 2), ("utf-16", 1)])
def test_a_named_encoding_that_does_not_fit_is_an_error(saved, read, encoding, line):
    with pytest.raises(Error, match=f"line {line}: this line is not {encoding.upper()}"):
        read(saved("name,t\ncafé,1\n"), encoding)
