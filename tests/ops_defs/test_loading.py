"""Text graphs as people save them."""

import pytest

import graphdsl as gd
from tests.saved_files import COMPRESS, LFS_POINTER, STORED, saved
from tests.support import fails

TEXT = """# words
node {
  name: "word"  # the only node
  op: "Const"
  attr { key: "dtype" value { type: DT_STRING } }
  attr { key: "value" value { tensor { dtype: DT_STRING string_val: "café" } } }
}
"""


@pytest.mark.parametrize("store", STORED.values(), ids=STORED)
@pytest.mark.parametrize("text", [TEXT, "\n\t" + TEXT[8:].replace("\n", " \n\n")], ids=["a", "b"])
def test_any_way_to_store_a_text_graph(tmp_path, store, text):
    assert gd.Session(gd.load(saved(tmp_path, store(text)))).run("word:0") == "café".encode()


@pytest.mark.parametrize(
    ("content", "code", "message"),
    [
        (TEXT.encode("cp1252"), "INVALID_ARGUMENT", "line 6: .*save the file as UTF-8"),
        (TEXT.encode("utf-16-le"), "INVALID_ARGUMENT", "UTF-16.*save the file as UTF-8"),
        (TEXT.replace('"Const"', "\u201cConst\u201d"), "INVALID_ARGUMENT", "4:7"),
        (TEXT[:-3], "INVALID_ARGUMENT", "text format"),
        (" \r\n", "INVALID_ARGUMENT", "empty"),
        (COMPRESS["GZIP"](TEXT.encode()), "INVALID_ARGUMENT", "gzip file; unpack it"),
        (LFS_POINTER, "DATA_LOSS", "git lfs pull"),
    ],
    ids=lambda _: "",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, content, code, message):
    with fails(code, f"my däta .*{message}"):
        gd.load(saved(tmp_path, content))


def test_the_folder_above_numbered_exports_names_the_newest_first(tmp_path):
    for version in ("9", "10"):
        (tmp_path / version).mkdir()
        saved(tmp_path / version, "", "saved_model.pb")
    with fails("NOT_FOUND", "folder above its exports.*/10' or .*/9'"):
        gd.load(tmp_path)
