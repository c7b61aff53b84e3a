import collections
import gzip
import zlib

import pytest

from data_pipelines.base.errors import CadanError
from data_pipelines.corpora.danmu import comments
from data_pipelines.corpora.danmu.comments import Comment, read_comments

SITE = """<?xml version="1.0" encoding="UTF-8"?><i>
<d p="12.5,1,25,16777215,1422201001,0,d6673695,1">下雨了/n好大</d>
<d p="13,4,25,16777215,1422201001,1,d6673695,2">字幕</d>
<d p="14,7,25,16777215,1422201001,0,d6673695,3">[0,0]</d></i>""".encode()
DESKTOP = """<?xml version="2.0" encoding="UTF-8"?><i>
<d p="4711,0,12500,1,25,16777215,1422201001,0,d6673695">下雨了/n好大</d>
<d p="4712,0,13000,4,25,16777215,1422201001,1,d6673695">字幕</d>
<d p="4713,0,14000,7,25,16777215,1422201001,0,d6673695">[0,0]</d></i>""".encode()


def deflate(content):
    return zlib.compress(content, wbits=-zlib.MAX_WBITS)


@pytest.mark.parametrize("pack", [bytes, deflate, zlib.compress, gzip.compress])
@pytest.mark.parametrize("content", [SITE, DESKTOP], ids=["site", "desktop"])
def test_every_form_gives_the_same_comments(tmp_path, content, pack):
    path, skipped = tmp_path / "a.xml", collections.Counter()
    path.write_bytes(pack(content))
    assert read_comments(path, skipped) == [Comment(12.5, "下雨了 好大")]
    assert skipped == {"comments that are subtitles": 1, "comments that are animations": 1}


def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(comments, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "a.xml").write_bytes(deflate(SITE + b" " * 2**21))
    with pytest.raises(CadanError, match="larger than 1 MB"):
        read_comments(tmp_path / "a.xml", collections.Counter())
