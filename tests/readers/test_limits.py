import gzip
import subprocess
import sys
import zipfile

import pytest

from data_pipelines.readers import limits, workbook
from tests.readers.samples import HEADER, ROWS, as_csv, as_workbook, outcomes, refusal, save

CAP = 200 * 2**20
COUNT_UNDER_A_CAP = f"""
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}))
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import read_pairs
try:
    print(sum(1 for _ in read_pairs(sys.argv[1])))
except CadanError as error:
    print(error)
"""
capped = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")


def under_a_cap(folder, start, block, copies, end=b""):
    """Reads a gzip file that is small on disk, being the same member many times over."""
    content = gzip.compress(start) + gzip.compress(block) * copies + gzip.compress(end)
    command = [sys.executable, "-c", COUNT_UNDER_A_CAP, save(folder, content)]
    return subprocess.check_output(command, text=True, timeout=120)


@capped
@pytest.mark.parametrize(
    "start",
    [b"", b"premise,hypothesis,label\n", b'premise,hypothesis,label\n"\n', b'{"a": "', b'[{"a": "'],
)
def test_an_endless_line_is_refused(tmp_path, start):
    assert "over 1,000,000 characters" in under_a_cap(tmp_path, start, b"a" * 2**20, 4096)


@capped
@pytest.mark.parametrize(
    ("start", "row", "end"),
    [
        (b'premise\thypothesis\tlabel\n"', b"%s\th\ta\n", b""),
        (b"", b'{"premise": "%s", "hypothesis": "h", "label": "a"}\n', b""),
        (b"[", b'{"premise": "%s", "hypothesis": "h", "label": "a"},', b"]"),
    ],
    ids=["tsv with an open quote", "jsonl", "array on one line"],
)
def test_a_file_larger_than_memory_streams(tmp_path, start, row, end):
    copies = CAP // 1_000_000 + 1
    block = row % (b"a" * 10_000) * 100
    assert int(under_a_cap(tmp_path, start, block, copies, end)) == 100 * copies


def test_long_cells_cost_their_rows(tmp_path):
    longest = "é" * (limits.MAX_SENTENCE_BYTES // 2)
    label = "a" * limits.MAX_LABEL_CHARACTERS
    rows = [(longest, "h", label), (longest + "a", "h", "a"), ("p", "h", label + "a")]
    rows.append(("a long, long cell " * 10_000, "h", "a"))
    path = save(tmp_path, as_csv([HEADER, *rows, ROWS[0]]))
    assert outcomes(path) == [rows[0], ("too_long", 3), ("too_long", 4), ("too_long", 5), ROWS[0]]


def test_the_header_must_be_near_the_top(tmp_path):
    notes = "note\n" * limits.MAX_LINES_ABOVE_HEADER
    assert outcomes(save(tmp_path, notes + as_csv())) == ROWS
    assert "no premise column" in refusal(save(tmp_path, "note\n" + notes + as_csv()))


def test_a_workbook_is_weighed_before_it_is_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 2**20)
    path = save(tmp_path, as_workbook(Pairs=[HEADER, *ROWS]))
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet2.xml", b" " * 2**20)
    assert "Save the sheet as CSV" in refusal(path)
