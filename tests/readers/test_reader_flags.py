from pathlib import Path

import pytest
from absl import flags
from absl.testing import flagsaver

from cadan_tf.cli import reader_flags
from data_pipelines.base.errors import CadanError
from data_pipelines.readers import ReadOptions


def parse(*arguments):
    with flagsaver.flagsaver():
        reader_flags.define()
        flags.FLAGS(["cadan", *arguments])
        return reader_flags.read_options(flags.FLAGS)


def test_defaults():
    assert parse() == ReadOptions()


def test_flags_become_options():
    arguments = ["--label_map=0=yes, 1 = no", "--label_map=-1=no", "--images=photos"]
    assert parse(*arguments, "--no_premise", "--group_column=video") == ReadOptions(
        label_map={"0": "yes", "1": "no", "-1": "no"},
        images=Path("photos"),
        no_premise=True,
        group_column="video",
    )


@pytest.mark.parametrize(("value", "cause"), [("0:yes", "OLD=NEW"), ("0=a,0=b", "two new names")])
def test_a_bad_label_map(value, cause):
    with pytest.raises(CadanError, match=cause):
        parse(f"--label_map={value}")
