"""`make cadan-en`: trains the shipped model, scores it, and puts it in the package. It resumes."""

import argparse
import shutil
from pathlib import Path

from benchmarks import accuracy
from cadan_tf import presets
from cadan_tf.presets import preset
from cadan_tf.runs.run import Run
from export.store.card import EXTRAS, read_card, write_card
from recipes.cadan_en import card, stages

VERSION = presets.BASE / "1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/cadan_en"))
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    parser.add_argument("--graph_only", action="store_true", help="Keep the weights and the card.")
    options = parser.parse_args()

    if options.graph_only:
        description = preset.Preset(presets.NAME, VERSION).card()
        shutil.rmtree(VERSION / EXTRAS)
        preset.write_graph(VERSION, description)
        return
    numbers = range(1, 1 + len(stages.STAGES))
    runs = [Run(stages.trained(options.out, number, options.wordnet)) for number in numbers]
    shutil.rmtree(VERSION, ignore_errors=True)
    preset.write_weights(runs[-1], VERSION)
    preset.write_graph(VERSION, {})
    (presets.BASE / "WORDNET_LICENSE").write_text(card.wordnet_licence(options.wordnet))
    write_card(VERSION, card.describe(runs, accuracy.shipped_scores()) | read_card(VERSION))


if __name__ == "__main__":
    main()
