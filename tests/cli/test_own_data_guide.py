"""Follows docs/own-data.md. Only the network, the vectors and the port differ from the page."""

import contextlib
import csv
import random
import re
import shlex
import socket
import sqlite3
import subprocess
from pathlib import Path

import httpx
import openpyxl
from PIL import Image

from cadan_tf.evaluation.splits import answer_split
from cadan_tf.runs.run import Run
from tests.pipeline import BAG, SMALL_FLAGS, cadan, command_line, wait_for

ROOT = Path(__file__).parents[2]
GUIDE = ROOT / "docs" / "own-data.md"
SMALLER = {
    "prepare": ["--image_encoder=tiny", "--vectors=none"],
    "train": [*SMALL_FLAGS, f"--model={BAG}", "--epochs=1", "--set=learning_rate=0.01"],
}


def rows(numbers):
    for number in numbers:
        supported = random.Random(number).random() < 0.15
        hypothesis = f"The parcel is {'outside' if supported else 'indoors'}."
        photo = f"photos\\{number % 20}.png" if number % 3 == 0 else None
        label = "Supported" if supported else "Unsupported"
        yield [f"Parcel {number} lies on a doorstep.", hypothesis, label, photo]


def save_sheet(path, count):
    book = openpyxl.Workbook()
    book.active.append(["Premise", "Hypothesis", "Label", "Photo"])
    for row in sorted(rows(range(count)), key=lambda row: row[2]):
        book.active.append(row)
    book.save(path)


def encoded_photos(cache):
    [file] = cache.glob("features/*.sqlite")
    with contextlib.closing(sqlite3.connect(file)) as database:
        return database.execute("SELECT count(*) FROM features").fetchone()[0]


def test_the_guide(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as held:
        port = str(held.getsockname()[1])
    blocks = re.findall(r"```bash\n(.*?)```", GUIDE.read_text().replace("8501", port), re.DOTALL)
    first, [serve], predict, again = ([shlex.split(x)[1:] for x in b.splitlines()] for b in blocks)

    def follow(commands):
        env = {"CADAN_CACHE": "cache", "PYTHONPATH": str(ROOT)}
        for words in commands:
            cadan(*words, *SMALLER.get(words[0], []), cwd=tmp_path, env=env)

    def live(version):
        with contextlib.suppress(httpx.TransportError):
            url = f"http://127.0.0.1:{port}/v1/models/cadan/versions/{version}"
            return "AVAILABLE" in httpx.get(url, trust_env=False).text

    (tmp_path / "photos").mkdir()
    for number in range(20):
        Image.new("RGB", (32, 32), (12 * number, 0, 0)).save(tmp_path / "photos" / f"{number}.png")
    save_sheet(tmp_path / "pairs.xlsx", 5000)
    unseen = list(rows(range(9000, 9060)))
    for name, width in (("checked.csv", 3), ("questions.csv", 2)):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows(
                r[:width] for r in [["premise", "hypothesis", "label"], *unseen]
            )

    follow(first)
    assert encoded_photos(tmp_path / "cache") == 20
    with subprocess.Popen(command_line(*serve), cwd=tmp_path) as server:
        try:
            wait_for(lambda: live(1), server)
            follow(predict)
            with (tmp_path / "answers.csv").open(encoding="utf-8-sig") as file:
                assert [row["label"] for row in csv.DictReader(file)] == [
                    r[2].lower() for r in unseen
                ]

            save_sheet(tmp_path / "pairs.xlsx", 5400)
            Image.new("RGB", (32, 32), "blue").save(tmp_path / "photos" / "3.png")
            follow(again)
            wait_for(lambda: live(2), server)
        finally:
            server.terminate()
    assert encoded_photos(tmp_path / "cache") == 21
    before, after = (answer_split(Run(tmp_path / run), "test") for run in ("run-1", "run-2"))
    assert set(before.premise) < set(after.premise)
    assert after.correct.all()
