"""`make cadan-en`: trains the shipped model, scores it, and puts it in the package. It resumes."""

import argparse
import shutil
from pathlib import Path
from typing import Any

import cadan_tf
from benchmarks import accuracy, photos
from cadan_tf import presets
from cadan_tf.presets import preset
from cadan_tf.runs.run import Run
from export.store.card import EXTRAS, read_card, write_card
from recipes.cadan_en import card, stages
from recipes.cadan_en.averaging import Averaged
from recipes.cadan_en.photo.adding import add_photo

VERSION = presets.BASE / "1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/cadan_en"))
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--graph_only", action="store_true", help="Keep the weights and the card.")
    options = parser.parse_args()

    if options.graph_only:
        _finish(VERSION, preset.Preset(presets.NAME, VERSION).card())
        return
    numbers = range(1, 1 + len(stages.STAGES))
    runs = [Run(stages.trained(options.out, number, options.wordnet)) for number in numbers]
    text, blind = options.out / "photo" / "text", options.out / "photo" / "blind"
    preset.write_weights(Averaged(runs[-1], runs[-2]), text)
    _finish(text)
    for folder in (VERSION, blind):
        counts = add_photo(text, folder, options.wordnet, blind=folder is blind)
        _finish(folder)
    (presets.BASE / "WORDNET_LICENSE").write_text(card.wordnet_licence(options.wordnet))
    scores = accuracy.shipped_scores() | {"photos": photos.scores(cadan_tf.load(), "test", blind)}
    write_card(VERSION, card.describe(runs, counts, scores) | read_card(VERSION))


def _finish(folder: Path, description: dict[str, Any] | None = None) -> None:
    """Gives packed weights their graph and card, in place of any earlier ones."""
    shutil.rmtree(folder / EXTRAS, ignore_errors=True)
    preset.write_graph(folder, description or {})


if __name__ == "__main__":
    main()
