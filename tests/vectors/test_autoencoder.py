import gzip
import json
import random
import subprocess
import sys

import numpy as np
import pytest

from data_pipelines.base.errors import CadanError
from data_pipelines.corpora import contexts
from data_pipelines.corpora.sentences import read_sentences
from data_pipelines.vectors.autoencoder import train_vectors
from data_pipelines.vectors.word_vectors import load_vectors

KINDS = [
    (["医生", "老师", "学生", "司机"], "这位{}正在工作"),
    (["苹果", "香蕉", "西瓜", "葡萄"], "我想吃甜的{}"),
    (["北京", "上海", "广州", "南京"], "火车开往{}方向"),
]


def chinese_lines(count=300):
    rng = random.Random(0)
    kinds = (rng.choice(KINDS) for _ in range(count))
    return [f"{n} {frame.format(rng.choice(words))}" for n, (words, frame) in enumerate(kinds)]


def test_the_command_writes_vectors_that_group_words_by_use(tmp_path):
    text, out = tmp_path / "comments.txt", tmp_path / "vectors.txt.gz"
    text.write_text("\n".join(chinese_lines()), encoding="gb18030")
    command = [sys.executable, "-m", "cadan_tf.cli.train_vectors", f"--text={text}", f"--out={out}"]
    done = subprocess.run(
        [*command, "--size=16", "--epochs=5", "--json"], capture_output=True, check=True
    )

    vectors = load_vectors(str(out), (), 1000, list)
    assert vectors.table.shape == (json.loads(done.stdout)["words"], 16)
    assert vectors.table.std() == pytest.approx(0.35, abs=0.02)
    assert vectors.words.index("火车") < vectors.words.index("北京")
    for words, _ in KINDS:
        for word in words:
            nearest = np.argsort(-vectors.table @ vectors.table[vectors.words.index(word)])[:4]
            assert {vectors.words[index] for index in nearest} == set(words)

    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode and "--overwrite" in again.stderr


def test_the_seed_decides_the_vectors():
    weights = np.random.default_rng(0).random((30, 20), np.float32)
    weights[0] = 0  # A word with no context.
    first, again, other = (train_vectors(weights, 4, 1, seed)[0] for seed in (1, 1, 2))
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_contexts_match_a_plain_count_whatever_the_block_size(monkeypatch):
    rng = random.Random(0)
    sentences = [rng.choices("abcdefghijklmn", k=rng.randrange(12)) for _ in range(40)]
    sentences.append(["a", "once", "b"])
    monkeypatch.setattr(contexts, "_BLOCK", 7)
    monkeypatch.setattr(contexts, "CONTEXTS", 9)
    found = contexts.count_contexts(sentences)
    assert sorted(found.words) == list("abcdefghijklmn")

    counts = np.zeros((14, 9))
    for sentence in sentences:
        for i, word in enumerate(sentence):
            for j, other in enumerate(sentence):
                if 0 < abs(i - j) <= 5 and word in found.words and other in found.words[:9]:
                    counts[found.words.index(word), found.words.index(other)] += 1 / abs(i - j)
    usual = counts.sum(0) ** 0.75 / (counts.sum(0) ** 0.75).sum()
    ratio = counts / counts.sum(1, keepdims=True) / usual
    np.testing.assert_allclose(found.weights, np.log(ratio.clip(min=1)), atol=1e-5)


@pytest.mark.parametrize(
    "sentences", [[], [["a", "b"]] * 9, [[word] for word in "abcdefghijkl" * 2]]
)
def test_too_little_text_is_refused(sentences):
    with pytest.raises(CadanError, match="Give more text"):
        contexts.count_contexts(sentences)


def test_a_pair_file_gives_its_sentences_once_and_nothing_else(tmp_path, capsys):
    pairs, plain = tmp_path / "snli.txt", tmp_path / "plain.txt.gz"
    pairs.write_text("gold_label\tsentence1\tsentence2\nx\tA dog\tRuns\n-\tA dog\tSits\nx\tA\t\n")
    plain.write_bytes(gzip.compress(b'"One, two\r\nthree'))
    assert list(read_sentences([str(pairs), str(plain)])) == [
        ["a", "dog"],
        ["runs"],
        ["sits"],
        ['"', "one", ",", "two"],
        ["three"],
    ]
    assert "snli.txt, line 4" in capsys.readouterr().err


def test_a_table_without_pairs_is_not_taken_for_prose(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("left,right\na,b\n")
    with pytest.raises(CadanError, match="no premise column"):
        list(read_sentences([str(path)]))
