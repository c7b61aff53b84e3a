import bz2
import gzip
import hashlib
import http.server
import io
import json
import lzma
import os
import subprocess
import sys
import threading
import zipfile

import pytest

from tests.readers.samples import HEADER, ROWS, as_csv, as_workbook, outcomes, refusal, save

CSV = as_csv().encode()
PRINT_LABELS = """
import sys
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import read_pairs
for source in sys.argv[1:]:
    try:
        print(*(pair.label for pair in read_pairs(source)))
    except CadanError as error:
        print(error)
assert "tensorflow" not in sys.modules
"""
LABELS = " ".join(row[2] for row in ROWS)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def in_a_process(*sources, **options):
    command = [sys.executable, "-c", PRINT_LABELS, *sources]
    return subprocess.check_output(command, **options).decode().splitlines()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compressed_whole_and_cut_short(tmp_path, compress):
    assert outcomes(save(tmp_path, compress(CSV))) == ROWS
    assert "cut short" in refusal(save(tmp_path, compress(CSV)[:-12]))


def test_a_zip_with_one_pair_file_among_clutter(tmp_path):
    clutter = ["__MACOSX/set/._a.csv", "set/README.txt", "set/.DS_Store", "set/a.jpg"]
    members = {"set/a.csv.gz": gzip.compress(CSV)} | dict.fromkeys(clutter, b"x")
    assert outcomes(save(tmp_path, zipped(members))) == ROWS


def test_a_zip_with_several_lists_them(tmp_path):
    book = save(tmp_path, as_workbook(Pairs=[HEADER, ROWS[0]])).read_bytes()
    path = save(tmp_path, zipped({"set/train.csv": CSV, "set/dev.xlsx": book}), "set.zip")
    assert "set/dev.xlsx, set/train.csv" in refusal(path)
    assert "set/dev.xlsx, set/train.csv" in refusal(path / "test.csv")
    assert outcomes(path / "set/train.csv") == ROWS
    assert outcomes(path / "dev.xlsx") == ROWS[:1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", ".xls"),
        (b"\xff\xd8\xff\xe0", "a photo"),
        (zipped({"content.xml": b""}), ".ods"),
        (zipped({"a.csv": CSV})[:-30], "damaged"),
    ],
    ids=["xls", "jpeg", "ods", "cut zip"],
)
def test_other_kinds_of_file_are_named(tmp_path, content, cause):
    assert cause in refusal(save(tmp_path, content))


def test_wrong_paths(tmp_path):
    path = save(tmp_path, CSV, "a.csv")
    assert "no such file" in refusal(tmp_path / "b.csv")
    assert "no such file" in refusal(path / "b.csv")
    assert "folder. Name a pair file in it: a.csv" in refusal(tmp_path)
    assert "Download the file first" in refusal("https://example.invalid/a.csv")


@pytest.mark.parametrize(
    "content",
    [as_csv().encode("utf-16"), gzip.compress(CSV), zipped({"a.csv": CSV})],
    ids=["utf-16", "gzip", "zip"],
)
def test_standard_input(content):
    assert in_a_process("-", input=content) == [LABELS]


class Hub(http.server.BaseHTTPRequestHandler):
    """As much of the hub as a download needs, for the one data set `owls/pairs`."""

    def do_GET(self):
        files = {"data/a.csv": CSV, "all.zip": zipped({"a.csv": CSV, "b.csv": b""})}
        name = self.path.partition("/resolve/")[2].partition("/")[2]
        status, body, headers = 200, b"", {"X-Repo-Commit": "1" * 40}
        if "owls/pairs" not in self.path:
            status, headers = 404, {"X-Error-Code": "RepoNotFound"}
        elif self.path.startswith("/api/"):
            body = json.dumps([{"type": "file", "path": f, "size": 1, "oid": "1"} for f in files])
            body = body.encode()
        elif name in files:
            body = files[name]
            headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()}"'
        else:
            status, headers = 404, {"X-Error-Code": "EntryNotFound"}
        self.send_response(status)
        for key, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(key, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


def test_the_hub(tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        env = {k: v for k, v in os.environ.items() if not k.upper().startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "no_proxy": "127.0.0.1",
        }
        file = "hf://datasets/owls/pairs/data/a.csv"
        whole, member, no_file, folder, no_repo, model = in_a_process(
            file,
            "hf://datasets/owls/pairs@v2/all.zip/a.csv",
            "hf://datasets/owls/pairs/b.csv",
            "hf://datasets/owls/pairs",
            "hf://datasets/owls/other/a.csv",
            "hf://owls/pairs/a.csv",
            env=env,
        )
        server.shutdown()
    assert whole == member == LABELS
    assert "It holds data/a.csv, all.zip" in no_file
    assert "It holds data/a.csv, all.zip" in folder
    assert "HF_TOKEN" in no_repo
    assert "hf://datasets/OWNER/NAME" in model

    cached, unreachable = in_a_process(file, file + ".gz", env=env | {"HF_HUB_OFFLINE": "1"})
    assert cached == LABELS
    assert "could not be fetched" in unreachable
