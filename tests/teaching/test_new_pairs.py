import gzip
import itertools

import numpy as np
import pytest

from cadan_tf.teaching.edits import Substitutes, spliced
from cadan_tf.teaching.held_out import HeldOut, bare
from cadan_tf.teaching.new_pairs import new_pairs
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import Pair, read_pairs
from data_pipelines.readers.captions import read_captions

CAPTIONS = """\
1.jpg#0\tA dog runs on the sand .
1.jpg#1\tA dgo chases a ball .
1.jpg#2\tTwo PUPPIES , wet , play .
1.jpg#3\tThe dog 's paws are wet .

2.jpg#0\tA man plays a guitar .
2.jpg#1\tA dgo chases a ball .
3.jpg#0\tA child sleeps .
3.jpg#1\tA baby naps .
"""


def pair(premise, hypothesis="", caption=""):
    photo = caption.partition("#")[0]
    return Pair(1, premise=premise, hypothesis=hypothesis, image=photo, caption=caption)


def test_no_new_pair_uses_a_held_out_premise(tmp_path):
    (tmp_path / "captions.gz").write_bytes(gzip.compress(CAPTIONS.encode("utf-16")))
    captions = list(read_captions(str(tmp_path / "captions.gz")))
    train = [
        pair("A dog runs on the sand.", "A dog is outside.", "1.jpg#0"),
        pair("A dog runs on the sand.", "A dog chases a ball!", "1.jpg#0"),
        pair("A man plays a guitar.", "A child makes music.", "2.jpg#0"),
        pair("A man plays a guitar.", "Nobody plays.", "2.jpg#0"),
    ]
    dev = [
        pair("A dog chases a ball.", caption="1.jpg#1"),  # Corrected, so only its id tells.
        pair("Two puppies, wet, play"),  # Only its text tells.
        pair("", caption="3"),  # A whole photo.
    ]
    held_out = HeldOut(dev, [*train, *captions])
    made = [p for seed in range(10) for p in new_pairs(train, captions, held_out, seed)]
    assert {p.hypothesis for p in train} - {p.hypothesis for p in made} == {"A dog chases a ball!"}
    assert {(p.premise, p.image) for p in made} == {
        ("A dog runs on the sand.", "1.jpg"),
        ("The dog's paws are wet.", "1.jpg"),
        ("A man plays a guitar.", "2.jpg"),
        ("A child makes music.", "2.jpg"),
        ("Nobody plays.", "2.jpg"),
    }
    assert not {(p.premise, p.hypothesis) for p in made} & {
        (p.premise, p.hypothesis) for p in train
    }


def test_an_edit_that_spells_a_held_out_premise_is_dropped():
    train = [pair("It is here.", text) for text in ("A red car stops.", "A blue car goes.")]

    def edits(*dev):
        rounds = (new_pairs(train, [], HeldOut(map(pair, dev)), seed) for seed in range(20))
        return {p.hypothesis for made in rounds for p in made} - {p.hypothesis for p in train}

    assert edits() == {"A red car goes.", "A blue car stops."}
    assert edits("a red car goes") == {"A blue car stops."}


@pytest.mark.parametrize(
    ("sentence", "donor", "expected"),
    [
        ("A dog is wet.", "Two cats is dry!", {"A dog is dry!", "Two cats is wet."}),
        ("他在跑步", "猫在睡觉", {"他在睡觉", "猫在跑步"}),
        ("A dog runs.", "A cat sits.", {"A dog runs."}),
        ("It is wet.", "He is " + "very " * 9 + "dry.", {"He is wet."}),
        ("", "A cat sits.", {""}),
    ],
)
def test_a_splice_joins_two_sentences_at_a_shared_word(sentence, donor, expected):
    rng = np.random.default_rng(0)
    assert {spliced(sentence, donor, rng) for _ in range(30)} == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("A dog runs, fast.", {"A cat runs, fast."}),
        ("我喝茶了", {"我喝水了"}),
        ("Nothing fits here", set()),
    ],
)
def test_a_swap_takes_a_word_that_had_the_same_neighbours(sentence, expected):
    substitutes = Substitutes(["a cat runs", "A DOG runs", "The cow sleeps", "他喝水了"])
    rng = np.random.default_rng(0)
    assert {substitutes.swapped(sentence, rng) for _ in range(30)} - {sentence} == expected


def test_a_hypothesis_meets_the_premise_that_has_its_rare_words():
    animals = [f"{letter}ark" for letter in "bcdfghjklmnpqrst"]
    train = [pair(f"The {a} is here.", f"The {b} is gone.") for a, b in itertools.pairwise(animals)]
    made = [(p.premise, p.hypothesis) for p in new_pairs(train, [], HeldOut([]), 0)]
    assert len(set(made)) == len(made)
    assert {(f"The {a} is here.", f"The {a} is gone.") for a in animals[1:-1]} <= set(made)


def test_captions_may_have_been_through_a_spreadsheet(tmp_path):
    (tmp_path / "captions").write_text('"1.jpg#0"\t"A ""big"" dog ."\tnote\r\n2#1\t" Hi " he says')
    captions = [(p.image, p.premise) for p in read_captions(str(tmp_path / "captions"))]
    assert captions == [("1.jpg", 'A "big" dog.'), ("2.jpg", '" Hi " he says')]


@pytest.mark.parametrize(
    ("text", "message"),
    [("1.jpg#0\tA dog.\nA cat.\n", ", line 2: write a photo"), ("\n", ": there are no captions")],
)
def test_bad_captions_are_named(text, message, tmp_path):
    (tmp_path / "captions").write_text(text)
    with pytest.raises(CadanError, match=f"captions{message}"):
        list(read_captions(str(tmp_path / "captions")))


def test_every_snli_dev_and_test_premise_is_held_out_of_flickr30k(real_data):
    captions = list(read_captions(str(real_data / "flickr30k/results_20130124.token.gz")))
    files = [real_data / f"snli/snli_1.0_{split}.jsonl.gz" for split in ("dev", "test")]
    held = [pair for file in files for pair in read_pairs(file, labelled=False)]
    ids, texts = {pair.caption for pair in held}, {bare(pair.premise) for pair in held}
    held_out = HeldOut(held, captions)
    kept = [caption for caption in captions if caption.premise not in held_out]
    assert len(captions) - 8_000 < len(kept) < len(captions) - 6_000
    assert not any(caption.caption in ids or bare(caption.premise) in texts for caption in kept)
