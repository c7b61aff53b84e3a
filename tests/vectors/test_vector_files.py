import bz2
import gzip
import lzma
import re
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from data_pipelines.base.errors import CadanError
from data_pipelines.vectors import vector_files
from data_pipelines.vectors.word_vectors import load_vectors

CASES = Path(__file__).with_name("cases")
WORDS = ["the", "2010", "café", "中国"]
TABLE = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)


def fold(words):
    return [" ".join(re.findall(r"[a-zé0-9]+|\S", word.lower())) for word in words]


def text(words=WORDS, table=TABLE, end="\n", gap=" "):
    rows = ([word, *map(repr, row.tolist())] for word, row in zip(words, table, strict=True))
    return "".join(gap.join(row) + end for row in rows).encode()


def binary(words=WORDS, table=TABLE, end=b"\n"):
    rows = (f"{word} ".encode() + row.tobytes() for word, row in zip(words, table, strict=True))
    return b"%d %d\n" % table.shape + b"".join(row + end for row in rows)


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def load(path, content=None, wanted=(), extra_words=100):
    if content is not None:
        path.write_bytes(content)
    return load_vectors(str(path), wanted, extra_words, fold)


@pytest.mark.parametrize("packing", ["plain", "gzip", "zip"])
@pytest.mark.parametrize(
    "content",
    [
        pytest.param(text(), id="glove"),
        pytest.param(text().rstrip(), id="no last line break"),
        pytest.param(b"\xef\xbb\xbf" + text(end="\r\n\r\n"), id="bom, crlf, blank lines"),
        pytest.param(text(gap="\t"), id="tabs"),
        pytest.param(text(gap="  "), id="double spaces"),
        pytest.param(b"\xef\xbb\xbf4 5\r\n" + text(end="\r\n"), id="word2vec text"),
        pytest.param(b"4 5\n" + text(end=" \n"), id="fasttext"),
        pytest.param(binary(), id="word2vec binary"),
        pytest.param(binary(end=b""), id="word2vec binary without line breaks"),
    ],
)
def test_every_layout_gives_the_same_vectors(tmp_path, capsys, content, packing):
    path = tmp_path / "vectors"
    if packing == "zip":
        zipped(path, {"v.txt": content, "__MACOSX/._v.txt": b"junk"})
    else:
        path.write_bytes(gzip.compress(content) if packing == "gzip" else content)
    vectors = load(path)
    assert vectors.words == WORDS
    np.testing.assert_array_equal(vectors.table, TABLE, strict=True)
    assert not capsys.readouterr().err


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    words=st.lists(st.text("aZ9é中.#\u00a0\u0085", min_size=1), min_size=3, max_size=3),
    table=arrays(np.float32, (3, 4), elements=st.floats(-1e3, 1e3, width=32)),
    write=st.sampled_from([text, binary]),
)
def test_rows_round_trip(tmp_path_factory, words, table, write):
    path = tmp_path_factory.getbasetemp() / "round_trip"
    path.write_bytes(write(words, table))
    rows = list(vector_files.read_rows(str(path)))
    assert [row.word for row in rows] == words
    np.testing.assert_array_equal([row.vector() for row in rows], table)


def test_words_with_spaces_load_and_lend_their_vector_to_no_other(tmp_path):
    content = b". . . 1 1\nat name@domain.com 2 2\nroute 66 3 3\n. 4 4\nat 5 5\nroute 6 6\n"
    vectors = load(tmp_path / "v", content)
    assert vectors.words == [".", "at", "route"]
    assert vectors.table[:, 0].tolist() == [4, 5, 6]


def test_the_lower_case_vector_wins_and_else_the_most_frequent(tmp_path):
    content = b"Apple 1 0\nParis 2 0\nPARIS 3 0\napple 4 0\nAPPLE 5 0\napple 6 0\n"
    vectors = load(tmp_path / "v", content, extra_words=2)
    assert vectors.words == ["apple", "paris"]
    assert vectors.table[:, 0].tolist() == [4, 2]


def test_only_wanted_and_frequent_rows_are_parsed(tmp_path):
    content = b"a 1 1\nA 9 9\nb 2 2\nc not numbers\nd 4 4\n"
    assert load(tmp_path / "v", content, {"a", "d", "absent"}, 2).words == ["a", "b", "d"]


@pytest.mark.parametrize("write", [text, binary])
def test_memory_does_not_grow_with_the_file(tmp_path, write):
    def peak(rows):
        path = tmp_path / str(rows)
        content = write([f"w{i}" for i in range(rows)], np.full((rows, 32), 0.5, np.float32))
        path.write_bytes(content)
        tracemalloc.start()
        try:
            assert load(path, wanted={f"w{rows - 1}"}, extra_words=0).words == [f"w{rows - 1}"]
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(40_000) < 1.25 * peak(20_000)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"0 300\n", "none of the data's words"),
        (b"premise,hypothesis\n", "line 1: vectors of 0 numbers"),
        (b"1 99999999\n", "line 1: vectors of 99,999,999 numbers"),
        (b"a 1 2 3\n\nb 1 2\n", "line 3: expected 3 numbers after the word, found 2"),
        (b"a 0.1 0.2\nb 0.1 0.2 0.3\n", "line 2: expected 2 numbers after the word, found 3"),
        (b"2 3\na 1 2\nb 1 2\n", "line 2: expected 3 numbers"),
        (b"a 1 2\nb 1 x\n", "line 2: the vector of 'b'"),
        (b"a 1 2\nb nan 2\n", "line 2: the vector of 'b'"),
        (b"a 1 2\nb 1e60 2\n", "line 2: the vector of 'b'"),
        (b"a 1 2\n" + b"b" * 2_000_000, "line 2: longer than"),
        (binary()[:-9], "line 5: .* cut short"),
        (gzip.compress(text())[:-20], "cut short"),
        (b"PK\x03\x04 and no more", "damaged"),
        ("a 1 2\n".encode("utf-16"), "UTF-16"),
        (b"\xba\x16\x4f\x2f\x0c\x00\x00\x00", r"\.vec file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    with pytest.raises(CadanError, match=f"bad.txt.*{message}"):
        load(tmp_path / "bad.txt", content)


def test_a_missing_file_is_explained(tmp_path):
    with pytest.raises(CadanError, match="no such file"):
        load(tmp_path / "absent.txt")


def test_what_is_skipped_or_missing_is_said(tmp_path, capsys):
    assert load(tmp_path / "v", b"9 2\na 1 2\n\xe4\xb8 3 4\n").words == ["a"]
    said = capsys.readouterr().err
    assert "skipped 1 of 2 words" in said
    assert "says 9 words; found 2" in said


def test_one_of_several_files_in_a_zip_must_be_named(tmp_path):
    path = tmp_path / "glove.zip"
    zipped(path, {"2d.txt": b"a 1 2\n", "more/3d.txt": b"a 1 2 3\n"})
    assert load(path / "more/3d.txt").table.shape == (1, 3)
    for source in (path, path / "4d.txt"):
        with pytest.raises(CadanError, match=r"It holds 2d\.txt, more/3d\.txt"):
            load(source)


def test_real_vectors_load(real_data):
    vectors = load(real_data / "vectors/words.300d.txt.gz", wanted={"skateboard"})
    assert vectors.table.shape == (101, 300)
    assert vectors.words[-1] == "skateboard"


def test_old_mac_line_ends_are_not_taken_for_one_long_word(tmp_path):
    with pytest.raises(CadanError, match="bare carriage returns"):
        load(tmp_path / "vectors.txt", text(end="\r"))


def test_a_row_whose_word_is_a_space_is_skipped(tmp_path, capsys):
    vectors = load(CASES / "space-word.vec")
    assert vectors.words == ["a", "dog", "man"]
    np.testing.assert_allclose(vectors.table[1], [0.7, 0.8, 0.9], rtol=1e-6)
    assert not capsys.readouterr().err
    assert load(tmp_path / "v", b"  0.1 0.2\n\t 0.3 0.4\na 1 2\n").table.tolist() == [[1, 2]]


def test_any_packing_of_a_pair_file_will_do(tmp_path):
    assert len(load(CASES / "packed-vectors.txt.bz2").words) == 3
    for content in (lzma.compress(text()), bz2.compress(binary(), compresslevel=1)):
        assert load(tmp_path / "v", content).words == WORDS
