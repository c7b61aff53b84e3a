"""Made-up rows, and short ways to save and read them."""

import csv
import io
import json

import openpyxl
import pytest

from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow, ReadOptions, read_pairs

HEADER = ("premise", "hypothesis", "label")
ROWS = [
    ("A baker opens her café.", "A shop opens, early.", "entailment"),
    ("A baker opens her café.", 'The sign says "closed".', "contradiction"),
    ("Two owls sit on a fence; one hoots.", "It is midnight.", "neutral"),
]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def as_objects(rows=ROWS):
    return [dict(zip(HEADER, row, strict=True)) for row in rows]


def as_jsonl(objects):
    return "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in objects)


def as_workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def save(folder, content, name="pairs"):
    path = folder / name
    if isinstance(content, openpyxl.Workbook):
        content.save(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(source, *, labelled=True, **options):
    return list(read_pairs(str(source), ReadOptions(**options), labelled=labelled))


def outcomes(source, **options):
    """A pair's three texts, or a bad row's reason and line."""
    return [
        (item.reason, item.line)
        if isinstance(item, BadRow)
        else (item.premise, item.hypothesis, item.label)
        for item in read(source, **options)
    ]


def refusal(source, **options):
    with pytest.raises(CadanError) as caught:
        read(source, **options)
    return str(caught.value)
