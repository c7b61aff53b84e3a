"""The model card of `cadan_en`."""

import re
from pathlib import Path
from typing import Any

from cadan_tf.cli.teach import TEACHER
from cadan_tf.runs.run import Run

_CROWD = "its crowd workers"
# How the names of a source's files end: those with its own pairs, and those with new ones.
_OWN, _NEW = "_(short|taught|recalled|retained|revised)", "_(widened|added)"
# By a training file's name: what it is, who made it, who labelled it, and its terms.
SOURCES = {
    "mnli": (
        "a subset of MultiNLI",
        "Williams, Nangia and Bowman 2018",
        _CROWD,
        "OANC's licence, and Creative Commons",
    ),
    "snli": ("a subset of SNLI", "Bowman, Angeli, Potts and Manning 2015", _CROWD, "CC BY-SA 4.0"),
    "mnli_widened": ("new pairs of MultiNLI's sentences", "CADAN", "the teacher", "MultiNLI's"),
    "snli_widened": ("new pairs of SNLI's sentences", "CADAN", "the teacher", "CC BY-SA 4.0"),
    "lingnli": ("a copy of LingNLI", "Parrish et al. 2021", _CROWD, "none stated"),
    "new_protocols": (
        "new protocols for entailment data, less the one with no neutral label",
        "Bowman, Palomaki, Baldini Soares and Pitler 2020",
        _CROWD,
        "none stated for the hypotheses",
    ),
    "cf_snli": (
        "counterfactual edits of SNLI",
        "Kaushik, Hovy and Lipton 2020",
        _CROWD,
        "Apache 2.0, over SNLI's",
    ),
    "mpe": (
        "entailment from several captions",
        "Lai, Bisk and Hockenmaier 2017",
        _CROWD,
        "none stated",
    ),
    "written": (
        "everyday sentences that a language model wrote",
        "CADAN",
        "that model",
        "Apache 2.0",
    ),
    "vague": (
        "vague premises, with claims that only a photo could settle, that a language model wrote",
        "CADAN",
        "that model",
        "Apache 2.0",
    ),
    "generated": ("edits of the training sentences", "CADAN", "rule", "those of the sentences"),
}
PHOTO = {
    "encoder": "google/siglip-base-patch16-224 (Zhai et al. 2023; Apache 2.0), frozen",
    "concepts": "vectors that its text tower gave for single words and compounds",
    "photos": "from Flickr30k (Young, Lai, Hodosh and Hockenmaier 2014), with their captions "
    "(CC BY-SA). The photos belong to their owners, and are offered for non-commercial research",
    "labelled_by": {
        "snli": "SNLI's crowd workers, but the text model settled some neutral pairs from captions",
        "crossed": "the text model from captions, or rule",
        "imagined": "the language model that wrote them, for photos that exist only as captions",
        "named": "rule, from captions and from lists of rival things",
        "placed": "rule, from words in captions",
        "denied": "rule, from the other pairs",
        "beside_the_point": "the same model: these are written pairs, beside an unrelated photo",
    },
}
KNOWN_FAILURES = [
    "It reads English text alone.",
    "It knows little of the world, and misses consequences and paraphrases that share no words.",
    "It does no arithmetic, and converts no units or date formats.",
    "Negation that is implied or doubled, conditions and reported speech are often misread.",
    "Two unrelated sentences that sound like photo captions tend to be called a contradiction.",
    "Swapped roles are called a contradiction, even where both could hold.",
    "In a photo it finds things, and not how they are placed: left or right, or who does what.",
    "It reads no text in a photo, and its counts above three are guesses.",
    "It may take a thing for a look-alike, and a colour anywhere in a photo for the thing's own.",
    "A claim whose things are in the photo may pass, though its detail cannot be seen.",
    "It has the stereotypes of its data, word vectors and image encoder. These were not measured.",
]


def describe(runs: list[Run], photo: dict[str, Any], scores: dict[str, Any]) -> dict[str, Any]:
    """`runs` are the stages, in order, and `photo` counts what the photo's part learned from."""
    card = runs[-1].card()
    by_stage = [run.data.splits["train"].files for run in runs]

    def pairs(pattern: str) -> list[int]:
        return [
            sum(x["pairs"] for x in files if re.match(rf"({pattern})\.", x["name"]))
            for files in by_stage
        ]

    keys = ("what", "credit", "labelled_by", "terms")
    return {
        "name": "cadan_en",
        "model": card["model"],
        "trainable_parameters": card["trainable_parameters"] + photo["trainable_parameters"],
        "data": {
            "sources": [
                {"name": name, **dict(zip(keys, facts, strict=True))}
                | {"pairs_by_stage": pairs(f"{name.replace('_widened', _NEW)}({_OWN})?")}
                for name, facts in SOURCES.items()
            ],
            "epochs_by_stage": [run.settings.recipe.epochs for run in runs],
            "teacher": TEACHER,
            "taught_pairs_by_stage": pairs(f".*_taught|.*{_NEW}"),
            "rehearsed_pairs_by_stage": pairs(".*_(recalled|retained)"),
            "revised_pairs_by_stage": pairs(".*_revised"),  # Rehearsed, but the hardest are taught.
            "dev_pairs": card["data"]["dev_pairs"],
            "words": card["data"]["words"],
            "vectors": "projected from spaCy's en_core_web_lg 3.8.0 (Explosion; vectors CC0)",
            "thesaurus": "from WordNet 3.0, Copyright 2006 by Princeton University",
            "photo": PHOTO | photo,
        },
        "scores": card["scores"] | scores,
        "known_failures": KNOWN_FAILURES,
    }


def wordnet_licence(folder: Path) -> str:
    """It must go with anything made from WordNet, and heads each of its files in numbered lines."""
    lines = (folder / "data.adv").read_text("utf-8").splitlines()
    return "".join(line.strip().partition(" ")[2] + "\n" for line in lines if line.startswith(" "))
