"""Unlabelled pairs, made by changing the premise or the hypothesis of a training pair."""

import collections
import functools
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from cadan_tf.teaching.edits import WORD, Substitutes, spliced
from cadan_tf.teaching.held_out import HeldOut, bare
from data_pipelines.readers import Pair

SEARCHED = 20_000  # Premises that a hypothesis is compared with, drawn anew each time.
_CHUNK = 256


def new_pairs(
    train: Sequence[Pair], captions: Sequence[Pair], held_out: HeldOut, seed: int
) -> Iterator[Pair]:
    """Distinct pairs that are not in `train`, in rounds, until a round finds none.

    In a round each hypothesis gets three premises: another caption of its photo, the caption that
    has most of its words, and another hypothesis about the same photo or premise. Its own premise
    gets it twice changed: spliced with that caption or that hypothesis, and with a word swapped.
    """
    rng, key = np.random.default_rng(seed), functools.cache(bare)
    distinct = {(key(pair.premise), pair.image): pair for pair in (*captions, *train)}
    premises = [pair for pair in distinct.values() if pair.premise not in held_out]
    asked = [p for p in train if p.premise not in held_out and p.hypothesis not in held_out]
    if not asked:
        return
    overlap = _Overlap([pair.premise for pair in premises], [pair.hypothesis for pair in asked])
    same_photo, siblings = _by_scene(premises), _by_scene(asked)
    substitutes, [editing] = Substitutes(pair.hypothesis for pair in asked), rng.spawn(1)

    def round_of_pairs() -> Iterator[Pair]:
        order = rng.permutation(len(asked))
        for rows in np.array_split(order, range(_CHUNK, len(order), _CHUNK)):
            for row, closest in zip(rows, overlap.closest(rows, rng), strict=True):
                pair = asked[row]
                caption, sibling = (
                    group[rng.integers(len(group))]
                    for group in (same_photo[_scene(pair)], siblings[_scene(pair)])
                )
                yield _pair(caption.premise, pair.hypothesis, caption)
                yield _pair(premises[closest].premise, pair.hypothesis, premises[closest])
                yield _pair(sibling.hypothesis, pair.hypothesis, sibling)
                donor = caption.premise if editing.random() < 0.5 else sibling.hypothesis
                yield _pair(pair.premise, spliced(pair.hypothesis, donor, editing), pair)
                yield _pair(pair.premise, substitutes.swapped(pair.hypothesis, editing), pair)

    seen = {(key(pair.premise), key(pair.hypothesis)) for pair in train}
    while True:
        before = len(seen)
        for pair in round_of_pairs():
            texts = key(pair.premise), key(pair.hypothesis)
            if texts not in seen and texts[0] != texts[1] and pair.hypothesis not in held_out:
                seen.add(texts)
                yield pair
        if len(seen) == before:
            return


class _Overlap:
    """Scores a premise by the rarity of the words that it shares with a hypothesis."""

    def __init__(self, premises: list[str], hypotheses: list[str]):
        columns: dict[str, int] = collections.defaultdict(itertools.count().__next__)
        words = [
            sorted({columns[word] for word in WORD.findall(sentence.casefold())})
            for sentence in (*premises, *hypotheses)
        ]
        lengths = np.array([len(row) for row in words])
        flat = np.fromiter(itertools.chain.from_iterable(words), np.int32)
        present = sparse.csr_array(
            (np.ones(len(flat), np.float32), flat, np.r_[0, lengths.cumsum()]),
            (len(words), len(columns)),
        )
        rarity = np.log(len(words) / present.sum(axis=0), dtype=np.float32)
        # A long premise has many words by chance, and costs the teacher more.
        brevity = (1 + lengths[: len(premises), None]).astype(np.float32) ** -0.25
        self._premises = (present[: len(premises)] * brevity).tocsr()
        self._hypotheses = (present[len(premises) :] * rarity).tocsr()

    def closest(self, hypotheses: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each, the best of some premises. At most half are searched, so that rounds differ."""
        total = self._premises.shape[0]
        searched = rng.choice(total, min(SEARCHED, (total + 1) // 2), replace=False)
        scores = self._premises[searched] @ self._hypotheses[hypotheses].T.toarray(order="C")
        return searched[scores.argmax(axis=0)]


def _pair(premise: str, hypothesis: str, scene: Pair) -> Pair:
    """It has the photo and the group of the pair that its premise came from."""
    return Pair(
        scene.line,
        premise=premise,
        hypothesis=hypothesis,
        group=scene.group,
        image=scene.image,
        image_path=scene.image_path,
        caption=scene.caption,
    )


def _scene(pair: Pair) -> str:
    return pair.image or bare(pair.premise)


def _by_scene(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    scenes = collections.defaultdict(list)
    for pair in pairs:
        scenes[_scene(pair)].append(pair)
    return scenes
