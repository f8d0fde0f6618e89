"""A language model's input from Parquet: documents become one stream, cut into rows of tokens."""

import tempfile
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import parquet

import graphdsl as gd

ops = gd.Ops()

CONTEXT = 16
END = 256  # the token after each document; the others are its bytes


def write_files(folder: Path) -> None:
    for part in range(2):
        numbers = range(50 * part, 50 * part + 50)
        columns = {
            "text": [f"{n} times {n} is {n * n}." for n in numbers],
            "score": [n % 10 / 10 for n in numbers],
            "html": ["<p>No stage uses this column, so it is never read.</p>"] * 50,
        }
        parquet.write_table(pyarrow.table(columns), folder / f"part-{part}.parquet", 10)


def tokens_of(row: dict[str, Any]) -> Any:
    return ops.concat([ops.cast(ops.io.decode_raw(row["text"], gd.uint8), gd.int32), [END]], 0)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        documents = ops.data.from_parquet(folder)
        print(f"{len(documents)} documents of {documents.element_spec}")

        good = documents.global_shuffle(seed=0).filter(lambda row: row["score"] >= 0.5)
        rows = good.map(tokens_of).unbatch().batch(CONTEXT + 1, drop_remainder=True)
        batches = rows.map(lambda row: (row[:-1], row[1:])).batch(8, drop_remainder=True)

        inputs, targets = next(iter(batches))
        print(f"inputs {inputs.shape} and targets {targets.shape}")
        print("the first row:", repr("".join("|" if n == END else chr(n) for n in inputs[0])))


if __name__ == "__main__":
    main()
