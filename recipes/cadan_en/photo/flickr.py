"""The real photos that `cadan_en` learns from, with their captions and their SNLI pairs."""

import collections
import dataclasses

from benchmarks import real_data
from cadan_tf.teaching.held_out import bare
from data_pipelines.readers import Pair
from data_pipelines.readers.captions import read_captions
from recipes.cadan_en import pairs

COUNT = 1_200  # Each takes half a second to encode.


@dataclasses.dataclass(frozen=True)
class Described:
    name: str
    captions: list[str]  # The shortest first.
    pairs: list[Pair]


def described() -> list[Described]:
    """Those with most pairs. No held-out photo is among them, and no test premise."""
    barred, held_out = pairs.test_premises(), real_data.held_out_photos()
    asked, captions = collections.defaultdict(list), collections.defaultdict(list)
    for pair in pairs.read(real_data.nli_training("snli")):
        asked[pair.image].append(pair)
    for caption in read_captions(str(real_data.captions())):
        if bare(caption.premise) not in barred:
            captions[caption.image].append(caption.premise)
    names = {file.name for file in real_data.photos().iterdir()} - held_out
    return [
        Described(
            name,
            sorted(captions[name], key=len),
            [pair for pair in asked[name] if bare(pair.premise) not in barred],
        )
        for name in sorted(names, key=lambda name: (-len(asked[name]), name))[:COUNT]
        if captions[name]
    ]
