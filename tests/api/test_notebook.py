import json
from pathlib import Path

import pytest

from cadan_tf import presets
from export.store.card import absent_encoder, read_card

NOTEBOOK = Path(__file__).parents[2] / "examples" / "tour.ipynb"


@pytest.mark.slow
def test_the_example_notebook_fine_tunes_cadan_en(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    names = {}
    for cell in json.loads(NOTEBOOK.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)

    mine = names["mine"]
    assert mine.after["accuracy"] >= 0.9 > mine.before["accuracy"]
    assert {path.name for path in (tmp_path / "mine").glob("[!.]*")} == {"data", "run", "model"}
    card = read_card(tmp_path / "mine" / "model" / "1")
    assert (card["parent"]["name"], card["recipe"]) == ("cadan_en", "finetune")
    assert card["data"]["words"] == card["parent"]["data"]["words"]
    assert absent_encoder(card) == absent_encoder(read_card(presets.BASE / "1"))
    assert list(mine.model.lengths) == list(names["model"].model.lengths)
    kept = mine.predict("The invoice has not been paid.", "The invoice was paid.")
    assert kept["label"] == "contradiction"
