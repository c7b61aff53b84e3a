"""The published corpora's layouts, on rows of our own and then on the real files."""

import collections

import pytest

from data_pipelines.readers import Pair, read_pairs
from tests.readers.samples import as_csv, as_jsonl, outcomes, read, save

PARSES = ["sentence1_binary_parse", "sentence2_binary_parse", "sentence1_parse", "sentence2_parse"]
TREES = ["( a , b )"] * 4
VOTES = [f"label{n}" for n in range(1, 6)]
SNLI_HEADER = ["gold_label", *PARSES, "sentence1", "sentence2", "captionID", "pairID", *VOTES]
SNLI_ROWS = [
    ["neutral", *TREES, '"Owls, two of them"', '"Hoot', "17.jpg#0", "17.jpg#0r1n", "x", *[""] * 4],
    ["-", *TREES, "p", "h", "17.jpg#1", "17.jpg#1r1e", *"xxyyz"],
    ["entailment", *TREES, "p", "n/a", "vg_len47", "vg_len47r1e", *"xxxxx"],
]


def raw_tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        raw_tsv([SNLI_HEADER, *SNLI_ROWS]),
        as_csv([SNLI_HEADER, *SNLI_ROWS], delimiter="\t"),
        "\n" + as_jsonl(dict(zip(SNLI_HEADER, row, strict=True)) for row in SNLI_ROWS),
    ],
    ids=["txt", "txt saved again", "jsonl"],
)
def test_snli(tmp_path, text):
    photo = save(tmp_path, b"", "17.jpg")
    first, disputed, last = read(save(tmp_path, text))
    cells = "17.jpg#0r1n", '"Owls, two of them"', '"Hoot', "neutral"
    assert first == Pair(2, *cells, image="17.jpg", image_path=photo, caption="17.jpg#0")
    assert (disputed.reason, disputed.id) == ("unlabelled", "17.jpg#1r1e")
    assert last == Pair(4, "vg_len47r1e", "p", "n/a", "entailment", caption="vg_len47")


@pytest.mark.parametrize("votes_in_header", [1, 5])
def test_glue_has_its_label_last_in_rows_of_any_width(tmp_path, votes_in_header):
    header = ["index", "captionID", "pairID", *PARSES, "sentence1", "sentence2"]
    header += [*VOTES[:votes_in_header], "gold_label"]
    rows = [[str(n), "c", "i", *TREES, "p", "h", *["vote"] * n, f"gold{n}"] for n in range(1, 6)]
    path = save(tmp_path, raw_tsv([header, *rows]))
    assert outcomes(path) == [("p", "h", f"gold{n}") for n in range(1, 6)]


def test_snli_ve_without_its_premise(tmp_path):
    item = {"Flickr30K_ID": "17", "gold_label": "neutral", "sentence1": "p", "sentence2": "h"}
    assert read(save(tmp_path, as_jsonl([item])), no_premise=True) == [
        Pair(1, None, "", "h", "neutral", image="17.jpg", caption="17")
    ]


def test_ocnli_is_json_lines_called_json(tmp_path):
    item = {"sentence1": "下雨了", "sentence2": "地湿", "label": "neutral", "label0": None, "id": 0}
    path = save(tmp_path, as_jsonl([item]), "dev.json")
    assert read(path) == [Pair(1, 0, "下雨了", "地湿", "neutral")]


@pytest.mark.parametrize(
    ("file", "pairs", "unlabelled"),
    [
        ("snli/train_sample.jsonl.gz", 107_123, 0),
        ("snli/snli_1.0_dev.jsonl.gz", 9_842, 158),
        ("snli/snli_1.0_test.jsonl.gz", 9_824, 176),
        ("snli/snli_1.0_test_hard.jsonl.gz", 3_261, 0),
        ("ocnli/train.10k.json.gz", 9_985, 15),
        ("ocnli/dev.json.gz", 2_950, 50),
    ],
)
def test_real_counts(real_data, file, pairs, unlabelled):
    kinds = (getattr(item, "reason", "pair") for item in read_pairs(real_data / file))
    assert collections.Counter(kinds) == collections.Counter(pair=pairs, unlabelled=unlabelled)


def test_real_photos_are_joined(real_data):
    pairs = read(real_data / "snli/train_sample.jsonl.gz", images=real_data / "flickr30k/photos")
    assert sum(pair.image_path is not None for pair in pairs) == 40_648


def test_real_layouts(real_data):
    for path in (real_data / "formats").iterdir():
        pairs = read(path)
        assert len(pairs) == len(path.read_text().splitlines()) - (path.suffix == ".txt")
        assert {pair.label for pair in pairs} <= {"entailment", "neutral", "contradiction"}
