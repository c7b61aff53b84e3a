"""From videos and their comment files to frames and a sheet of pairs for people to label."""

import collections
import dataclasses
import hashlib
import random
from collections.abc import Iterator
from pathlib import Path

from data_pipelines.base import atomic, console
from data_pipelines.base.errors import CadanError
from data_pipelines.corpora.danmu import periods
from data_pipelines.corpora.danmu.comments import Comment, read_comments
from data_pipelines.readers.sheets import write_sheet

try:
    from data_pipelines.corpora.danmu.frames import read_frames
except ModuleNotFoundError as error:
    raise CadanError(f"Reading videos needs PyAV ({error}). Run: pip install av") from None

SHEET = "sheet.csv"

# Where a hypothesis came from is left out, since it would hint at the answer.
_COLUMNS = ("id", "image", "premise", "hypothesis", "label")
_VIDEO_SUFFIXES = {".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".ts", ".webm"}
_COMMENT_SUFFIXES = (".xml", ".danmaku.xml", ".cmt.xml")  # The last two are downloaders' habits.


@dataclasses.dataclass
class Summary:
    videos: int = 0
    periods: int = 0
    pairs: int = 0
    skipped: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)


def write_candidates(videos: Path, out: Path, settings: periods.Thresholds) -> Summary:
    """Writes `out/sheet.csv`, and `out/frames/VIDEO/MILLISECONDS.jpg` for each premise."""
    found = sorted(path for path in videos.rglob("[!.]*") if path.suffix.lower() in _VIDEO_SUFFIXES)
    if not found:
        raise CadanError(
            f"{videos}: no videos here. Give --videos a folder with files such as NAME.mp4, "
            "each beside its NAME.xml."
        )
    summary = Summary()
    with atomic.sole_writer(out):
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise CadanError(
                f"{out}: it exists and may hold people's labels. Choose another --out."
            )
        with atomic.whole_folder(out) as folder, write_sheet(folder / SHEET, _COLUMNS) as write:
            for video in console.progress(found, what="Reading videos", unit="videos"):
                name = video.relative_to(videos).as_posix()
                try:
                    for row in _rows(video, name, folder, settings, summary):
                        write(row)
                except CadanError as error:  # One bad file of thousands should not end the run.
                    console.notice(f"Skipped a video. {error}")
                    summary.skipped["videos that could not be used"] += 1
            if not summary.pairs:
                reasons = "; ".join(f"{n:,} {reason}" for reason, n in summary.skipped.items())
                raise CadanError(
                    f"{videos}: no pairs were found ({reasons}). If comments are sparse, lower "
                    "--min_comments or raise --period_seconds."
                )
    return summary


def _rows(
    video: Path, name: str, folder: Path, settings: periods.Thresholds, summary: Summary
) -> Iterator[dict[str, str]]:
    comments = read_comments(_comment_file(video), summary.skipped)
    # Seeded by name, so that a video's pairs do not depend on which others are present.
    rng = random.Random(f"{settings.seed} {name}")
    moments = dict(_moments(comments, settings, rng, summary.skipped))
    frames = read_frames(video, [premise.seconds for premise in moments])
    summary.videos += 1
    for (premise, hypotheses), frame in zip(moments.items(), frames, strict=True):
        if frame is None:
            summary.skipped["periods after the video's end"] += 1
            continue
        image = f"frames/{name}/{round(premise.seconds * 1000):08}.jpg"
        (folder / image).parent.mkdir(parents=True, exist_ok=True)
        frame.save(folder / image, quality=90)
        summary.periods += 1
        summary.pairs += len(hypotheses)
        for hypothesis in hypotheses:
            row = {"image": image, "premise": premise.text, "hypothesis": hypothesis.text}
            # The letter keeps a spreadsheet from taking the id for a number.
            yield row | {"id": "p" + hashlib.sha256(repr(row).encode()).hexdigest()[:12]}


def _moments(
    comments: list[Comment],
    settings: periods.Thresholds,
    rng: random.Random,
    skipped: collections.Counter[str],
) -> Iterator[tuple[Comment, list[Comment]]]:
    """Each busy period's premise, with its hypotheses."""
    busy = periods.busy_periods(comments, settings)
    if not busy:
        skipped["videos with no busy period"] += 1
    for period in busy:
        premise, hypotheses = periods.choose_premise(period), list[Comment]()
        if premise is not None:
            for hypothesis in periods.draw_hypotheses(premise, period, comments, rng):
                if periods.overlap(premise, hypothesis) > settings.max_overlap:
                    skipped["pairs with high word overlap"] += 1
                    continue
                hypotheses.append(hypothesis)
                if len(hypotheses) == settings.hypotheses:
                    break
        if premise is not None and hypotheses:
            yield premise, hypotheses
        else:
            skipped["periods with too little said"] += 1


def _comment_file(video: Path) -> Path:
    for suffix in _COMMENT_SUFFIXES:
        if (path := video.with_name(video.stem + suffix)).is_file():
            return path
    raise CadanError(f"{video}: it has no comments. Save them beside it as {video.stem}.xml.")
