import collections
import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_pipelines.batching import planning
from data_pipelines.batching.batches import Batcher
from data_pipelines.batching.packing import Lengths
from data_pipelines.text.vocabulary import Vocabulary

SENTENCES = st.lists(st.integers(0, 40).map(lambda n: b"%d" % n), max_size=9)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    records=st.lists(st.tuples(SENTENCES, st.lists(SENTENCES, min_size=1, max_size=4)), min_size=1),
    size=st.integers(1, 8),
    count=st.integers(1, 4),
    share=st.booleans(),
)
def test_every_pair_is_dealt_once_into_a_shape_that_holds_it(records, size, count, share):
    def window_of(records):
        owners = [index for index, (_, own) in enumerate(records) for _ in own]
        hypotheses = [hypothesis for _, own in records for hypothesis in own]
        return planning.Window([premise for premise, _ in records], hypotheses, np.array(owners))

    # Shapes chosen on a poor sample still have to hold everything.
    shapes = planning.choose_shapes(window_of(records[:3]), Lengths(9, 9), size, count, share)
    window = window_of(records)
    batches = planning.plan(window, shapes, share, np.random.default_rng(0))
    assert len(shapes) <= count
    assert sorted(pair for _, pairs in batches for pair in pairs) == list(range(len(window.record)))
    for shape, pairs in batches:
        premises = [window.premises[record] for record in set(window.record[pairs])]
        hypotheses = [window.hypotheses[pair] for pair in pairs]
        words = {b"", *itertools.chain(*premises, *hypotheses)}
        needs = (
            max(map(len, premises)),
            max(map(len, hypotheses)),
            len(pairs),
            len(premises),
            len(words),
        )
        assert np.all(np.less_equal(needs, shape))


@pytest.fixture(scope="module")
def batcher(features_data):
    return Batcher(Vocabulary(features_data.words), Lengths(5, 32), 7, 3)


def pairs_of(batch):
    """What a model sees of each real pair, whatever the packing."""
    batch = {name: tensor.numpy() for name, tensor in batch.items()}
    for pair, row in enumerate(batch["premise_row"]):
        if "weight" not in batch or batch["weight"][pair]:
            sentences = batch["premise"][row], batch["hypothesis"][pair]
            text = tuple(tuple(batch["word_ids"][words[words > 0]]) for words in sentences)
            photo = batch["image_features"][row].tobytes() if batch["has_image"][row] else None
            yield text, batch["label"][pair], photo


def epoch(batcher, data, share=True, **options):
    shards = data.shards("train")
    shapes = batcher.choose_shapes(shards, Lengths(99, 99), 16, 3 if share else 1, share)
    batches = (list(pairs_of(b)) for b in batcher.for_training(shards, shapes, share, **options))
    return list(itertools.takewhile(bool, batches))


def test_an_epoch_is_the_split_in_an_order_set_by_its_seed(batcher, features_data):
    first, other = (epoch(batcher, features_data, seed=(0, n)) for n in (0, 1))
    answering = batcher.for_answering(features_data.shards("train"))
    whole = collections.Counter(pair for batch in answering for pair in pairs_of(batch))
    assert whole.total() == 576
    assert max(len(text[0]) for text, *_ in whole) == 5
    assert collections.Counter(itertools.chain(*first)) == whole
    assert collections.Counter(itertools.chain(*other)) == whole
    assert first != other
    assert epoch(batcher, features_data, seed=(0, 0), skip=7) == first[7:]


def test_without_sharing_batches_are_full_and_their_pairs_unrelated(batcher, features_data):
    batches = epoch(batcher, features_data, share=False, seed=(0,))
    assert {len(batch) for batch in batches} == {16}
    assert np.mean([len({photo for *_, photo in batch}) for batch in batches]) > 13


def test_image_controls(batcher, features_data):
    def photos(control):
        controlled = dataclasses.replace(batcher, image_control=control)
        batches = controlled.for_answering(features_data.shards("test"))
        return [photo for batch in batches for *_, photo in pairs_of(batch)]

    real, shuffled = photos("real"), photos("shuffled")
    assert set(real) == set(shuffled)
    assert all(own != given for own, given in zip(real, shuffled, strict=True))
    assert set(photos("none")) == {None}
