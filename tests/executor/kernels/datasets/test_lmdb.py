import os
import random

import lmdb

from tests.support import assert_resumes, elements

ENTRIES = [(b"key%d" % number, b"v" * number) for number in range(5)]


def test_reads_databases_in_turn_and_goes_on_after_a_missing_one(ops, tmp_path):
    lmdb.open(str(tmp_path / "empty")).close()
    with lmdb.open(str(tmp_path / "full")) as database, database.begin(write=True) as transaction:
        transaction.cursor().putmulti(reversed(ENTRIES))
    names = ["full", "empty", "missing", "full/data.mdb"]
    dataset = ops.data.lmdb_dataset([tmp_path / name for name in names])
    assert elements(dataset) == [*ENTRIES, "NOT_FOUND", *ENTRIES]
    assert_resumes(dataset)


def short_database(folder):
    """One whose last pages were freed before they were written, and its entries."""
    for seed in range(200):
        draw, path = random.Random(seed), folder / f"{seed}.mdb"
        with lmdb.open(str(path), subdir=False, map_size=1 << 26, sync=False) as database:
            for _ in range(4):
                keys = [b"%d" % draw.randrange(10**6) for _ in range(draw.randrange(1, 200))]
                with database.begin(write=True) as change:
                    for key in keys:
                        change.put(key, key * draw.choice([8, 80, 1500]))
                    for key in keys[len(keys) // 2 :]:
                        change.delete(key)
            page_bytes = database.stat()["psize"]
            if path.stat().st_size <= database.info()["last_pgno"] * page_bytes:
                return path, page_bytes, list(database.begin().cursor())
    raise AssertionError("no seed gives a short file")


def test_a_file_may_lack_free_pages_but_no_others(ops, tmp_path):
    path, page_bytes, entries = short_database(tmp_path)
    for name, lost in (("a", 0), ("b", 1), ("c", 40 * page_bytes)):
        (copy := tmp_path / name).write_bytes(path.read_bytes())
        os.truncate(copy, path.stat().st_size - lost)
        assert elements(ops.data.lmdb_dataset([copy])) == (["DATA_LOSS"] if lost else entries)
