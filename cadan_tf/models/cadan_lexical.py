"""CADAN with a thesaurus and an eye for word order: the network of `cadan_en`."""

import keras
from keras import ops

from cadan_tf.layers import (
    Attention,
    BidirectionalGRU,
    Comparison,
    Dropout,
    Evidence,
    Grounding,
    Matching,
    Overlap,
    Pooling,
    Relations,
    WordTable,
)
from cadan_tf.models.classifier import classifier
from cadan_tf.models.config import ModelConfig
from cadan_tf.models.pairs import Pairs


def cadan_lexical(config: ModelConfig) -> keras.Model:
    """a is the premise and b the hypothesis, which is shorter and so gets most of the work."""
    units = max(1, config.state_size // 2)
    word_table = WordTable(
        config.vocabulary_size, config.word_size, 2 * units, config.train_words, name="word_table"
    )
    thesaurus = Relations(config.vocabulary_size, config.relation_slots, name="relations")
    gru_1, gru_2 = BidirectionalGRU(units, name="gru_1"), BidirectionalGRU(units, name="gru_2")
    compare_a, compare_b, compare_again = (
        Comparison(name=f"comparison_{name}") for name in ("premise", "hypothesis", "second")
    )
    word_attention = Attention(config.scaled(50), name="word_attention")
    sentence_attention = Attention(config.scaled(50), name="sentence_attention")
    overlap, largest = Overlap(name="overlap"), Pooling("max", name="max_pooling")
    dropout = Dropout(config.dropout, name="dropout")

    pairs = Pairs(config)
    a_mask, b_mask = pairs.masks

    # (A) Each word is read in its sentence, and the words that matter are picked out of each.
    words = dropout(word_table(*pairs.spellings))
    a, b = gru_1(words, sentences=pairs.sentences)
    a, b = a + ops.take(words, pairs.premise, 0), b + ops.take(words, pairs.hypothesis, 0)
    c_a, alpha_a = map(pairs.per_pair, word_attention(a, largest(a, mask=a_mask), mask=a_mask))
    c_b, alpha_b = word_attention(b, largest(b, mask=b_mask), mask=b_mask)
    a, a_mask = pairs.per_pair(a), pairs.per_pair(a_mask)

    # (B) Each word is compared with its counterpart in the other sentence.
    a_to_b = thesaurus(*pairs.spellings, pairs.per_pair(pairs.premise), pairs.hypothesis)
    b_to_a = ops.transpose(a_to_b, (0, 2, 1))
    v_a = compare_a(a, b, a_to_b, b_mask, features=overlap(a_to_b))
    v_b = compare_b(b, a, b_to_a, a_mask, features=overlap(b_to_a))

    # (C) The hypothesis is read again with what was found, and takes a second look.
    read = gru_2(dropout(v_b), mask=b_mask) + v_b
    v_b = compare_again(read, a + v_a, b_to_a, a_mask) + read

    # (D) What was picked out of one sentence picks out words of the other.
    c2_a, alpha2_a = sentence_attention(v_a, c_b, mask=a_mask)
    c2_b, alpha2_b = sentence_attention(v_b, c_a, mask=b_mask)
    v = [
        Matching(name="matching")(c2_a, c2_b),
        largest(v_a, mask=a_mask),
        largest(v_b, mask=b_mask),
    ]
    logits = classifier(ops.concatenate(v, axis=-1), config, (config.mlp_size,))
    maps = {
        "premise_word_attention": alpha_a,
        "hypothesis_word_attention": alpha_b,
        "premise_sentence_attention": alpha2_a,
        "hypothesis_sentence_attention": alpha2_b,
    }

    # (E) Each word of the hypothesis is looked for in the photo, which adds its evidence.
    if config.feature_size:
        grounding = Grounding(
            config.vocabulary_size,
            config.concepts,
            config.compounds,
            config.scaled(100),
            config.dropout,
            name="grounding",
        )
        claim = (ops.take(x, pairs.hypothesis, 0) for x in (pairs.spellings[0], words))
        photo, has_photo = map(pairs.per_pair, (pairs.image_features, pairs.has_image))
        findings, maps["hypothesis_photo_support"] = grounding(*claim, b_mask, photo, has_photo)
        evidence = Evidence(dtype="float32", name="photo_logits")
        logits = evidence(logits, findings, has_photo, ops.any(a_mask, axis=1))
    return pairs.model("cadan_lexical", logits, **maps)
