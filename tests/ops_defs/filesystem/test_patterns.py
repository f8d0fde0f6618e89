import ntpath
import os
from types import SimpleNamespace

import pytest

from graphdsl.ops_defs.codec.models import asset_path
from graphdsl.ops_defs.filesystem import files, names, patterns
from tests.support import fails


@pytest.fixture
def windows(monkeypatch):
    system = SimpleNamespace(**vars(os) | {"sep": "\\", "path": ntpath})
    for module in (names, patterns):
        monkeypatch.setattr(module, "os", system)


@pytest.mark.parametrize("root", [b"C:\\", b"\\\\host\\share\\", b"\\\\?\\C:\\", b"", b"..\\"])
def test_a_backslash_parts_folders_on_windows(windows, monkeypatch, root):
    listed = {root + b"data\\": [b"a", b"b"], root + b"data\\a\\": [b"x.csv", b"y.txt"]}
    monkeypatch.setattr(files, "names_in", lambda folder: listed.get(folder, []))
    assert files.matching_files(root + rb"data\*\*.csv") == [root + rb"data\a\x.csv"]
    assert not patterns.has_wildcard(root + rb"data\a\x.csv")
    assert patterns.escape(root + rb"data\[1]") == root + rb"data\[[]1]"


def test_a_url_keeps_its_slashes_on_windows(windows):
    assert asset_path("s3://bkt/model", "words.txt") == "s3://bkt/model/assets/words.txt"
    assert asset_path("C:\\model", "words.txt") == "C:\\model\\assets\\words.txt"
    assert patterns.has_wildcard(rb"s3://bkt/a\*")


@pytest.mark.parametrize("name", [b"a[1]", b"a*", b"a?", b"a\\b"])
def test_an_escaped_name_matches_itself_alone(name):
    matches = patterns.name_matcher(patterns.escape(name))
    assert list(filter(matches, [name, b"a1", b"ab"])) == [name]


def test_a_local_folder_that_may_not_be_read_is_an_error(tmp_path, monkeypatch):
    def listdir(folder):
        if folder.endswith(b"/b/"):
            raise PermissionError(13, "Permission denied")
        return [b"a", b"b"]

    monkeypatch.setattr(files, "os", SimpleNamespace(**vars(os) | {"listdir": listdir}))
    with fails("PERMISSION_DENIED", "/b/"):
        files.matching_files(bytes(tmp_path) + b"/*/*")
