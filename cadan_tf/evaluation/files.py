"""Any model's answers to a user's labelled pairs, through the path that its clients take."""

import dataclasses
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from cadan_tf.evaluation.answers import Answers
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow, Pair, ReadOptions, Table, Tally, place, read_pairs
from data_pipelines.readers.labels import Labels
from export.predicting.answering import FindFeatures, RowAnswerer
from export.predicting.model import Model, uses_images
from export.predicting.questions import BATCH_SIZE

_DENIAL = re.compile(r"no[nt]?[-_ ]?(.+)")


@dataclasses.dataclass(frozen=True)
class AnsweredFile:
    pairs: list[Pair]  # Those that were answered.
    answers: Answers
    labels: list[str]
    skipped: dict[str, int]


def answer_file(
    model: Model,
    source: str | Table,
    options: ReadOptions,
    find_features: FindFeatures | None = None,
    image_control: str = "real",
) -> AnsweredFile:
    """A few rows may be faulty. They are counted and named, as in `prepare`."""
    tally, pairs = Tally(source), []
    for row in read_pairs(source, options):
        tally.count_row(names_photo=isinstance(row, Pair) and bool(row.image))
        if isinstance(row, BadRow):
            tally.skip(row.reason, row.line, row.message)
        else:
            pairs.append(row)
    names = names_for(model.labels, {pair.label for pair in pairs}, options.label_map)
    if odd := next((pair for pair in pairs if pair.label not in names), None):
        raise CadanError(
            f"{place(source, odd.line)}: the label {odd.label!r} is not one of the model's "
            f"({', '.join(model.labels)}). Rename or merge either with --label_map."
        )
    needs_features = uses_images(model) and "embed_image" not in model.signatures
    if needs_features and not find_features and any(pair.image_path for pair in pairs):
        raise CadanError(
            "this model was trained on precomputed features, so it cannot read a photo. "
            "Give --image_features, or leave photos out with --image_column none."
        )

    answerer, results = RowAnswerer(model, find_features), []
    answered = answerer.results(_under_control(pairs, image_control), BATCH_SIZE)
    for pair, result in zip(
        pairs,
        console.progress(answered, what="Scoring", unit="pairs", total=len(pairs)),
        strict=True,
    ):
        if result.answer:
            results.append((pair, result.answer["probabilities"], result))
        else:
            reason = "missing_photo" if pair.image_problem else "bad_photo"
            tally.skip(reason, pair.line, result.located_error(source))
    tally.check()
    if not results:
        raise CadanError(f"{source}: it has no usable labelled pair.")
    for line in tally.describe():
        console.notice(f"{source}: skipped {line}")
    for warning in answerer.doubts.warnings(with_lines=True):
        console.notice(warning)

    labels = list(dict.fromkeys(names))
    answers = Answers(
        label=np.array([labels.index(pair.label) for pair, *_ in results]),
        logits=np.log(np.maximum([list(shares.values()) for _, shares, _ in results], 1e-30)),
        premise=np.array([result.tokens[0] for *_, result in results], object),
        hypothesis=np.array([result.tokens[1] for *_, result in results], object),
        has_image=np.array([result.saw_image for *_, result in results]),
        row=np.arange(len(results)),
    )
    kept = [pair for pair, *_ in results]
    return AnsweredFile(kept, answers.merged(names, labels), labels, tally.skipped)


def names_for(own: Sequence[str], gold: Collection[str], label_map: Mapping[str, str]) -> list[str]:
    """The gold label that each of a model's own counts as.

    They are renamed only if the pairs have a label that the model lacks. One such as
    "not_entailment" then stands for all but "entailment", with no map.
    """
    if set(gold) <= set(own):
        return list(own)
    names = [Labels(label_map).label(label) or label for label in own]
    for label in set(gold) - set(names):
        if (denial := _DENIAL.fullmatch(label)) and denial[1] in names and len(gold) <= 2:
            return [name if name == denial[1] else label for name in names]
    return names


def _under_control(pairs: list[Pair], image_control: str) -> Iterable[Pair]:
    """Each pair with its own photo, with none, or with that of a pair half the file away."""
    if image_control == "real":
        return pairs
    pictured = [pair for pair in pairs if pair.image]
    half = len(pictured) // 2
    donors = iter(pictured[-half:] + pictured[:-half] if image_control == "shuffled" else ())

    def swapped(pair: Pair) -> Pair:
        donor = next(donors, Pair(0)) if pair.image else pair
        photo = {key: getattr(donor, key) for key in ("image", "image_path", "image_problem")}
        return dataclasses.replace(pair, **photo)

    return map(swapped, pairs)
