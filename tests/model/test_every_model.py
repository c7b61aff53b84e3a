import numpy as np
import pytest

import cadan_tf
from cadan_tf.evaluation.splits import answer_split
from cadan_tf.models import ARCHITECTURES
from data_pipelines.readers import ReadOptions, read_pairs
from tests.pipeline import export_small, train_small

# Each of these has only layers that another model has, and `test_invariants` runs them all.
PARTS_OF_OTHERS = {
    *("cadan_no_image_attention", "cadan_no_sentence_attention"),
    *("cenn", "hypothesis_only", "lstm", "lstm_apart", "nic"),
}
IN_FIXTURES = {"cadan", "cadan_plus"}  # Most other tests train and export these.


@pytest.mark.parametrize("name", sorted(ARCHITECTURES.keys() - PARTS_OF_OTHERS - IN_FIXTURES))
def test_training_saving_and_export(name, features_data, scene_files, scene_features, tmp_path):
    run = train_small(features_data, tmp_path / "run", xla=True, model=name, max_steps=3)
    assert (run.metrics()["steps"], run.metrics()["xla"]) == (3, True)

    pairs, stored = (
        list(read_pairs(str(scene_files["test"]), ReadOptions())),
        np.load(scene_features),
    )
    features = dict(zip(stored["ids"], stored["features"], strict=True))
    with cadan_tf.load(export_small(run, tmp_path / "model")) as model:
        answers = model.predict(
            [pair.premise for pair in pairs],
            [pair.hypothesis for pair in pairs],
            image_features=[features[pair.image] for pair in pairs],
        )
        maps = model.explain("A red ball.", "It is a ball.")["premise"]["attention"]
    served = [list(answer["probabilities"].values()) for answer in answers]
    np.testing.assert_allclose(served, answer_split(run, "test").probabilities, atol=1e-4)
    assert bool(maps) == ("attention" in name or name in ("cadan_lexical", "word_by_word"))
    for weights in maps.values():
        assert sum(weights) == pytest.approx(1, abs=1e-4)
