"""The folder of a prepared TFDS dataset."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

from graphdsl.data.paths import OnePath
from graphdsl.data.tfds.features import Feature, camel_case, leaves_of, parse_feature
from graphdsl.data.tfds.splits import ranges_of
from graphdsl.executor.provenance.stamps import for_each_file
from graphdsl.ops_defs import errors
from graphdsl.ops_defs.encodings import LFS_POINTER, is_lfs_pointer
from graphdsl.ops_defs.families.datasets.indexed_files import TFDS_FORMATS
from graphdsl.ops_defs.filesystem import files, patterns
from graphdsl.ops_defs.filesystem.names import has_query, user_path

_INFO, _FEATURES = b"dataset_info.json", b"features.json"
_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
_LEAST_DIGITS = 5


class Shards(NamedTuple):
    """Files, the number of records that each must have, and the spans to read of them."""

    paths: list[bytes]
    lengths: list[int]
    spans: list[tuple[int, int, int]]


def is_tfds_folder(path: bytes) -> bool:
    """Hugging Face's folders have a `dataset_info.json` too, but no `features.json`."""
    if files.is_remote(path) and (patterns.has_wildcard(path) or has_query(path)):
        return False
    with suppress(errors.PermissionDeniedError):  # a store may grant one file and not its kin
        return all(files.exists(files.join(path, name)) for name in (_INFO, _FEATURES))
    return False


class TfdsInfo:
    """What the metadata of a prepared TFDS dataset says.

    Attributes:
        name: the dataset's name.
        version: such as `"1.0.0"`.
        splits: the number of examples in each split.
    """

    def __init__(self, folder: OnePath) -> None:
        self._folder = user_path(folder, "a folder's path")
        if not files.exists(files.join(self._folder, _INFO)):
            raise self._no_dataset()
        with self._parsed(_INFO) as stored:
            self._info = info = camel_case(stored)
            self.name: str = info["name"]
            self.version: str = info.get("version", "")
            self._file_format: bytes = info.get("fileFormat", "tfrecord").encode()
            self._is_ordered = bool(info.get("disableShuffling"))
            self._splits = {each["name"]: camel_case(each) for each in info.get("splits", ())}
            self._lengths = {name: _shard_lengths(each) for name, each in self._splits.items()}
        self.splits: dict[str, int] = {name: sum(each) for name, each in self._lengths.items()}

    def __repr__(self) -> str:
        return f"<TFDS dataset {self.name!r} {self.version} with splits {self.splits}>"

    def _no_dataset(self) -> errors.NotFoundError:
        inner = []
        with suppress(errors.OpError):  # a web server lists nothing
            for stars in (b"*", b"*/*"):
                start = files.join(patterns.escape(self._folder), stars)
                inner += files.matching_files(files.join(start, _INFO))
        shown = " or ".join(repr(files.display_path(os.path.dirname(x))) for x in inner[:5])
        return errors.NotFoundError(
            f"{files.display_path(self._folder)}: wanted a prepared TFDS dataset, found no "
            f"{_INFO.decode()}; pass {shown or 'the folder of one version, such as mnist/3.0.1'}"
        )

    @contextmanager
    def _parsed(self, name: bytes) -> Iterator[Any]:
        path = files.join(self._folder, name)
        content = files.read_file(path)
        try:
            yield json.loads(content)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            found = error.message if isinstance(error, errors.OpError) else repr(error)
            problem = f"it is not as TFDS writes it ({found:.200}); copy or prepare it again"
            raise errors.DataLossError(
                f"{files.display_path(path)}: {LFS_POINTER if is_lfs_pointer(content) else problem}"
            ) from None

    @cached_property
    def _features(self) -> Feature:
        if "features" in self._info and not files.exists(files.join(self._folder, _FEATURES)):
            with self._parsed(_INFO) as stored:
                return parse_feature(stored["features"])
        with self._parsed(_FEATURES) as stored:
            return parse_feature(stored)

    @cached_property
    def label_names(self) -> dict[str, list[str]]:
        """The names of each label feature's classes, by its name, such as `"objects/label"`.

        Where the dataset has no names, they are the numbers as text.
        """
        found = {}
        for path, leaf, _ in leaves_of(self._features):
            if leaf.classes is not None:
                stem = "-".join(key.replace("/", ".") for key in path)
                found["/".join(path)] = self._names_in(f"{stem}.labels.txt", leaf.classes)
        return found

    def _names_in(self, name: str, count: int) -> list[str]:
        if not files.exists(path := files.join(self._folder, os.fsencode(name))):
            return list(map(str, range(count)))
        lines = files.read_file(path).decode("utf-8-sig", "replace").split("\n")
        names = [line.strip() for line in lines if line.strip()]
        if count and len(names) != count:
            raise errors.DataLossError(
                f"{files.display_path(path)}: wanted {count} names, found {len(names)}; "
                "copy it again"
            )
        return names

    def _path_of(self, split: str, shard: int) -> bytes:
        count = len(self._lengths[split])
        digits = max(_LEAST_DIGITS, len(str(count)))
        values = {
            "DATASET": self.name,
            "SPLIT": split,
            "FILEFORMAT": self._file_format.decode(),
            "SHARD_INDEX": f"{shard:0{digits}}",
            "NUM_SHARDS": f"{count:0{digits}}",
            "SHARD_X_OF_Y": f"{shard:0{digits}}-of-{count:0{digits}}",
        }
        template = str(self._splits[split].get("filepathTemplate") or _TEMPLATE)
        name = re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)
        return files.join(self._folder, os.fsencode(name))

    def _shards(self, split: str) -> Shards:
        """Those that a split expression needs, whether they are there or not."""
        if self._file_format not in TFDS_FORMATS:
            raise errors.UnimplementedError(
                f"{files.display_path(self._folder)}: its shards are in the format "
                f"{errors.quote(self._file_format)}; prepare it as tfrecord or array_record"
            )
        ranges = ranges_of(split, self._lengths)
        numbers = {key: n for n, key in enumerate(dict.fromkeys(each[:2] for each in ranges))}
        return Shards(
            [self._path_of(*key) for key in numbers],
            [self._lengths[name][shard] for name, shard in numbers],
            [(numbers[each[:2]], each.start, each.stop) for each in ranges],
        )


def expect_present(paths: Sequence[bytes]) -> None:
    are_there = for_each_file(files.exists, paths, paths)
    if missing := [path for path, is_there in zip(paths, are_there, strict=True) if not is_there]:
        raise errors.NotFoundError(
            f"{files.display_path(missing[0])}: this shard is missing ({len(missing)} of the "
            f"{len(paths)} that are needed); copy the whole folder, or read the shards that are "
            "there with a split such as 'train[:4shard]'"
        )


def _shard_lengths(split: Mapping[str, Any]) -> list[int]:
    lengths = [int(each) for each in split.get("shardLengths", ())]
    if min(lengths, default=0) < 0:
        raise ValueError(f"a shard of {split['name']} has {min(lengths)} examples")
    return lengths
