"""From labelled sheets to pair files: the majority's label, and a split by video."""

import collections
import dataclasses
import hashlib
import json
import statistics
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from data_pipelines.base.atomic import whole_file
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import BadRow, ReadOptions, read_pairs

MIN_ANSWERS = 3

_HELD_OUT_SHARE = 0.1  # Of the videos, for dev and again for test.
_SPELLINGS = {
    "entailed": ("entailed", "yes", "y", "true", "1", "是"),
    "not-entailed": ("not-entailed", "not entailed", "not_entailed", "no", "n", "false", "0", "否"),
}
_LABELS = {spelling: label for label, spellings in _SPELLINGS.items() for spelling in spellings}

_Votes = collections.Counter[str]


@dataclasses.dataclass(frozen=True, order=True)
class _Question:
    """What a person was asked. Answers to different wordings of a pair are not added up."""

    image: str
    premise: str
    hypothesis: str
    id: str

    @property
    def video(self) -> PurePosixPath:
        return PurePosixPath(self.image).parent


@dataclasses.dataclass(frozen=True)
class Summary:
    pairs: dict[str, int]
    labels: dict[str, int]
    unanimous: float
    fleiss_kappa: float | None  # None when every answer is the same.
    skipped: dict[str, int]


def merge_sheets(sheets: Sequence[str], candidates: Path) -> Summary:
    """Writes train.jsonl, dev.jsonl and test.jsonl into `candidates`, beside the frames."""
    if not (candidates / "frames").is_dir():
        raise CadanError(
            f"{candidates}: no frames here. Give --candidates the folder of the sheet."
        )
    if len({Path(sheet).resolve() for sheet in sheets}) != len(sheets) or len(sheets) < MIN_ANSWERS:
        raise CadanError(f"Name {MIN_ANSWERS} or more filled sheets, one a person and each once.")
    votes, skipped = _collect(sheets, candidates)
    labels = {}
    for question, answers in sorted(votes.items()):
        [(label, count)] = answers.most_common(1)
        if 2 * count > answers.total():
            labels[question] = label
        else:
            skipped["pairs with a tied vote"] += 1

    splits = _split({question.video for question in labels}, skipped)
    pairs = {}
    for split, videos in splits.items():
        questions = [question for question in labels if question.video in videos]
        pairs[split] = len(questions)
        with (
            whole_file(candidates / f"{split}.jsonl") as path,
            path.open("w", encoding="utf-8") as file,
        ):
            for question in questions:
                row = dataclasses.asdict(question) | {"label": labels[question]}
                print(json.dumps(row, ensure_ascii=False), file=file)
    return Summary(
        pairs=pairs,
        labels=dict(collections.Counter(labels.values())),
        unanimous=statistics.fmean(len(answers) == 1 for answers in votes.values()),
        fleiss_kappa=fleiss_kappa(votes.values()),
        skipped=dict(skipped),
    )


def fleiss_kappa(votes: Collection[_Votes]) -> float | None:
    """How far two answers to a pair agree beyond chance: 0 is chance and 1 is always."""
    overall = sum(votes, _Votes())
    if len(overall) == 1:
        return None
    chance = sum((count / overall.total()) ** 2 for count in overall.values())
    observed = statistics.fmean(
        sum(n * (n - 1) for n in answers.values()) / (answers.total() * (answers.total() - 1))
        for answers in votes
    )
    return (observed - chance) / (1 - chance)


def _collect(
    sheets: Sequence[str], candidates: Path
) -> tuple[dict[_Question, _Votes], collections.Counter[str]]:
    """The votes on each pair that has enough of them, and why the others do not."""
    wordings: dict[str, dict[_Question, _Votes]] = {}
    for sheet in sheets:
        for pair_id, question, answer in _answers(sheet, candidates):
            asked = wordings.setdefault(pair_id, {})
            if question is not None:
                asked.setdefault(question, _Votes())[answer] += 1

    votes, skipped = {}, collections.Counter[str]()
    for asked in wordings.values():
        usual = max(asked, key=lambda question: asked[question].total(), default=None)
        if usual is not None and asked[usual].total() >= MIN_ANSWERS:
            votes[usual] = asked[usual]
        elif len(asked) > 1:
            skipped["pairs whose text differs between sheets"] += 1
        else:
            skipped[f"pairs with fewer than {MIN_ANSWERS} answers"] += 1
    return votes, skipped


def _answers(sheet: str, candidates: Path) -> Iterator[tuple[str, _Question | None, str]]:
    """Each row's id, question and label. A row left blank has only its id."""
    lines: dict[str, int] = {}
    options = ReadOptions(id_column="id", image_column="image", images=candidates)
    for row in read_pairs(sheet, options):
        place, pair_id = f"{sheet}, line {row.line}", str(row.id)
        if isinstance(row, BadRow) and row.reason != "unlabelled":
            raise CadanError(row.message)
        if row.id is None:
            raise CadanError(f"{place}: the id is missing. Restore it from the blank sheet.")
        if (first := lines.setdefault(pair_id, row.line)) != row.line:
            raise CadanError(f"{place}: the same pair as line {first}. Delete one of them.")
        if isinstance(row, BadRow):
            yield pair_id, None, ""
            continue
        if row.image_path is None:
            raise CadanError(
                f"{place}: there is no frame {row.image!r} in {candidates}. "
                "Give --candidates the folder that this sheet came from."
            )
        if row.label not in _LABELS:
            raise CadanError(f"{place}: {row.label!r} is no answer. Write yes or no, or nothing.")
        question = _Question(row.image, row.premise, row.hypothesis, pair_id)
        yield pair_id, question, _LABELS[row.label]


def _split(
    videos: set[PurePosixPath], skipped: collections.Counter[str]
) -> dict[str, set[PurePosixPath]]:
    if len(videos) < 3:
        reasons = "".join(f" Skipped {count:,} {reason}." for reason, count in skipped.items())
        raise CadanError(
            f"Train, dev and test need a video each, and only {len(videos)} have labelled pairs."
            f"{reasons} Label pairs of more videos."
        )
    order = sorted(videos, key=lambda video: hashlib.sha256(str(video).encode()).digest())
    size = max(1, round(len(order) * _HELD_OUT_SHARE))
    return {
        "train": set(order[2 * size :]),
        "dev": set(order[size : 2 * size]),
        "test": set(order[:size]),
    }
