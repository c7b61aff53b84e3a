import pytest

from data_pipelines.base.errors import CadanError
from export.store.versions import locate, versions


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_the_highest_number_is_live(tmp_path):
    folders = ["2", "010", ".11.partial", "12.old", "²"]
    touch(tmp_path, "13", *(f"{name}/saved_model.pb" for name in folders))
    assert versions(tmp_path) == [2, 10]
    assert locate(tmp_path) == tmp_path / "010"
    assert locate(tmp_path / "2") == tmp_path / "2"


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("elsewhere", "no such folder"),
        ("given", "this is a file"),
        ("given/best.keras", "cadan export --run"),
        ("given/model/1/saved_model.pb", "Give .*given.model"),
        ("given/1/variables", "newest version has no saved_model.pb"),
    ],
)
def test_other_folders_are_told_apart(tmp_path, file, message):
    touch(tmp_path, file)
    with pytest.raises(CadanError, match=message):
        locate(tmp_path / "given")
