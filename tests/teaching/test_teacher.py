import json

import numpy as np
import pytest

from data_pipelines.base.errors import CadanError
from tests.pipeline import cadan, write_pairs

WORDS = ["[PAD]", "[UNK]", "a", "dog", "cat", "runs", "sleeps"]
PREMISES = ["a dog runs", "a cat sleeps " * 9, "dog", "a cat runs a dog"]
HYPOTHESES = ["a cat sleeps", "a dog", "cat", "runs"]


@pytest.fixture(scope="module")
def libraries():
    reason = "the extra `teach` is not installed"
    return [pytest.importorskip(name, reason=reason) for name in ("torch", "transformers")]


@pytest.fixture(scope="module")
def tiny(libraries, tmp_path_factory):
    """A random DeBERTa's folder, and its answers when transformers runs one pair at a time."""
    import tokenizers

    torch, transformers = libraries
    torch.manual_seed(0)
    config = transformers.DebertaV2Config(
        vocab_size=len(WORDS),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.2,
        relative_attention=True,
        position_buckets=16,
        pos_att_type=["p2c", "c2p"],
        pooler_hidden_size=32,
        id2label={0: "NEUTRAL", 1: "CONTRADICTION", 2: "ENTAILMENT"},
    )
    model = transformers.DebertaV2ForSequenceClassification(config).eval()
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)}, "[UNK]")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="[PAD]")
    folder = tmp_path_factory.mktemp("teacher")
    for part in (model, tokenizer):
        part.save_pretrained(folder)
    for part in (model.deberta, tokenizer):
        part.save_pretrained(folder / "headless")
    inputs = (tokenizer(*x, return_tensors="pt") for x in zip(PREMISES, HYPOTHESES, strict=True))
    return folder, np.vstack([model(**x).logits.softmax(-1).detach() for x in inputs])


def test_the_savings_change_no_answer_and_eight_bits_little(tiny):
    from cadan_tf.teaching.teacher import CrossEncoder

    folder, plain = tiny
    exact, quantised = CrossEncoder(str(folder), exact=True), CrossEncoder(str(folder))
    for rows in (slice(None), slice(2, None)):  # Longer than its distances reach, and shorter.
        answers = exact.probabilities(PREMISES[rows], HYPOTHESES[rows])
        np.testing.assert_allclose(answers, plain[rows], atol=1e-5)
    assert 1e-5 < np.abs(quantised.probabilities(PREMISES, HYPOTHESES) - plain).max() < 0.1
    assert exact.fingerprint != quantised.fingerprint


def test_what_is_no_classifier_is_refused(tiny, tmp_path):
    from cadan_tf.teaching.teacher import CrossEncoder

    with pytest.raises(CadanError, match="no trained classifier"):
        CrossEncoder(str(tiny[0] / "headless"))
    with pytest.raises(CadanError, match="cannot be loaded"):
        CrossEncoder(str(tmp_path))


def test_the_command_takes_the_label_order_from_the_config(tiny, tmp_path):
    folder, plain = tiny
    train = write_pairs(tmp_path / "train.jsonl", zip(PREMISES, HYPOTHESES, strict=True))
    out = tmp_path / "out.jsonl"
    done = cadan("teach", f"--train={train}", f"--teacher={folder}", "--exact", f"--out={out}")
    assert "4 are model-labelled" in done.stdout and not done.stderr
    rows = [json.loads(line)["teacher_probabilities"] for line in out.read_text().splitlines()]
    in_order = [[row[x] for x in ("neutral", "contradiction", "entailment")] for row in rows]
    np.testing.assert_allclose(in_order, plain, atol=1e-3)
