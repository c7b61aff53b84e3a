"""`export --not_worse_on`: keeps a worse model from going live."""

import contextlib
import dataclasses
from pathlib import Path

from cadan_tf.evaluation import metrics
from cadan_tf.evaluation.files import answer_file
from data_pipelines.base import console
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import ReadOptions, Table
from export.predicting.answering import FindFeatures
from export.predicting.local import LocalModel


@dataclasses.dataclass(frozen=True)
class Gate:
    """Labelled pairs on which a new version must do as well as the live one."""

    source: str | Table
    measure: str = "accuracy"
    options: ReadOptions = dataclasses.field(default_factory=ReadOptions)
    find_features: FindFeatures | None = None

    def __call__(self, new: Path, live: Path | None) -> None:
        if live is None:
            console.notice("There is no live version yet for --not_worse_on to compare with.")
            return
        before, after = self._score(live), self._score(new)
        summary = f"{self.source}: {self.measure} is {after:.4f}, against {before:.4f} for {live}."
        if after < before:
            raise CadanError(f"{summary} The new model is worse, so it was not put live.")
        console.notice(summary)

    def _score(self, folder: Path) -> float:
        with contextlib.closing(LocalModel(folder)) as model:
            file = answer_file(model, self.source, self.options, self.find_features)
        if faults := sum(count for why, count in file.skipped.items() if why != "unlabelled"):
            raise CadanError(f"{self.source}: {faults:,} of its rows have no answer. Mend them.")
        return metrics.score(file.answers, file.labels)[self.measure]
