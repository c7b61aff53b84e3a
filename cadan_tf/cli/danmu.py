"""Builds a DanMu-style corpus from your videos and their Bilibili comment files.

    cadan danmu candidates --videos videos/ --out corpus/
    cadan danmu merge --candidates corpus/ ana.xlsx bo.xlsx chen.xlsx

The first step writes frames and a sheet. Three people each fill in a copy of the sheet, and the
second step turns their answers into train.jsonl, dev.jsonl and test.jsonl in the same folder.
"""

import dataclasses
import shlex
from collections.abc import Mapping
from pathlib import Path

from absl import flags

from cadan_tf.cli import command
from data_pipelines.base.errors import CadanError
from data_pipelines.corpora.danmu.periods import Thresholds

TAKES_ARGUMENTS = True


def define_flags() -> None:
    usual = Thresholds()
    flags.DEFINE_string("videos", None, "candidates: a folder of NAME.mp4 and NAME.xml files.")
    flags.DEFINE_string("out", None, "candidates: a new folder for the frames and the sheet.")
    flags.DEFINE_float(
        "period_seconds", usual.period_seconds, "candidates: a period's length.", 0.1, 60
    )
    flags.DEFINE_integer(
        "min_comments", usual.min_comments, "candidates: comments that make a period busy.", 1
    )
    flags.DEFINE_integer(
        "periods_per_video", usual.periods_per_video, "candidates: at most this many.", 1
    )
    flags.DEFINE_integer("hypotheses", usual.hypotheses, "candidates: for each premise.", 1)
    flags.DEFINE_float(
        "max_overlap", usual.max_overlap, "candidates: the share of words a pair may share.", 0, 1
    )
    flags.DEFINE_integer("seed", usual.seed, "candidates: random seed.")
    flags.DEFINE_string("candidates", None, "merge: the folder that the first step wrote.")
    command.define_json_flag()


def run(options: command.Flags) -> None:
    match command.arguments():
        case ["candidates"] if options.videos and options.out:
            _candidates(options)
        case ["merge", *sheets] if options.candidates:
            _merge(options, sheets)
        case _:
            raise CadanError(
                "Run `cadan danmu candidates --videos DIR --out DIR`, or "
                "`cadan danmu merge --candidates DIR SHEET SHEET SHEET`."
            )


def _candidates(options: command.Flags) -> None:
    from data_pipelines.corpora.danmu import candidates

    settings = Thresholds(
        **{f.name: getattr(options, f.name) for f in dataclasses.fields(Thresholds)}
    )
    sheet = Path(options.out) / candidates.SHEET
    summary = candidates.write_candidates(Path(options.videos), sheet.parent, settings)
    lines = [
        f"Wrote {sheet}: {summary.pairs:,} pairs on {summary.periods:,} frames "
        f"of {summary.videos:,} videos.",
        *_skipped(summary.skipped),
        "Have three people each fill in the label column of a copy, with yes or no: can the "
        "hypothesis be concluded from the premise and the frame? Then run:",
        f"  cadan danmu merge --candidates {shlex.quote(options.out)} SHEET SHEET SHEET",
    ]
    command.report(options, {"sheet": str(sheet), **vars(summary)}, "\n".join(lines))


def _merge(options: command.Flags, sheets: list[str]) -> None:
    from data_pipelines.corpora.danmu import merge

    folder = Path(options.candidates)
    summary = merge.merge_sheets(sheets, folder)
    kappa = "undefined" if summary.fleiss_kappa is None else f"{summary.fleiss_kappa:.2f}"
    files = [word for split in summary.pairs for word in (f"--{split}", f"{folder / split}.jsonl")]
    lines = [
        f"Pairs: {_counts(summary.pairs)}. Labels: {_counts(summary.labels)}.",
        f"Agreement: {summary.unanimous:.1%} unanimous, Fleiss' kappa {kappa}.",
        *_skipped(summary.skipped),
        f"Next:\n  cadan prepare {shlex.join(files)} --out DATA",
    ]
    command.report(options, vars(summary), "\n".join(lines))


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _skipped(counts: Mapping[str, int]) -> list[str]:
    return [f"Skipped {reason}: {count:,}" for reason, count in counts.items()]


if __name__ == "__main__":
    command.main(define_flags, run)
