"""What `lint --data` finds. Its checks need the file readers, so they are in `graphdsl`."""

from __future__ import annotations

from graphdsl.ops_defs.mistakes import Mistake, Severity

MISSING_FILE = Mistake(
    "GD830",
    "missing-file",
    """A node reads a file that does not exist or cannot be opened (found by `--data`).

    Correct the path, or lint from the folder where the graph will run. Readers take a name
    literally, so a pattern must go through `list_files` or `matching_files` first.""",
)
MISSING_ASSET = Mistake(
    "GD831",
    "missing-asset",
    """A SavedModel lists an asset that its `assets` folder lacks (found by `--data`).

    Copy the model's whole folder, or export it again. Where an op that graphdsl knows reads the
    asset, this is the error GD830 instead.""",
    severity=Severity.WARNING,
)
NO_MATCH = Mistake(
    "GD832",
    "no-match",
    """No file matches the patterns of a node that needs at least one (found by `--data`).

    Correct the pattern, or lint from the folder where the graph will run. A `*` does not cross a
    `/`.""",
)
IDLE_PATTERN = Mistake(
    "GD833",
    "idle-pattern",
    """A pattern matches no file, and the graph goes on without its data (found by `--data`).

    Correct the pattern or remove it.""",
    severity=Severity.WARNING,
)
WRONG_COMPRESSION = Mistake(
    "GD834",
    "wrong-compression",
    """A compressed file is read as plain, or a plain one as compressed (found by `--data`).

    Set the compression type to `GZIP`, `ZLIB` or the empty string, as the content is. A file's
    suffix has no effect. The `from_*` sources tell the type from the content.""",
)
DAMAGED_FILE = Mistake(
    "GD835",
    "damaged-file",
    """A file is cut, is damaged, is of another format or is a Git LFS pointer (found by `--data`).

    Copy or write the file again, or run `git lfs pull`. `from_tfrecords(..., on_corrupt="skip")`
    reads what is left of a record file.""",
)
MISREAD_FILE = Mistake(
    "GD836",
    "misread-file",
    """A node takes compressed bytes or a Git LFS pointer for the data itself (found by `--data`).

    Text has no checksum, so the reader does not fail, but what it gives is meaningless. Set the
    compression type, unpack the file, or run `git lfs pull`.""",
    severity=Severity.WARNING,
)
REPEATED_WORD = Mistake(
    "GD837",
    "repeated-word",
    """A table's file gives one key two values, so its initialiser fails (found by `--data`).

    Keep one line for each word. Where the values are line numbers, removing a line changes the
    numbers of all later words.""",
)
BLANK_LINE = Mistake(
    "GD838",
    "blank-line",
    """A table's file has an empty line, so its initialiser fails (found by `--data`).

    Remove the line. One newline after the last word is fine. `lookup.vocabulary` can skip or
    count blank lines.""",
)
BYTE_ORDER_MARK = Mistake(
    "GD839",
    "byte-order-mark",
    """A table's file starts with a byte order mark, which joins its first word (found by `--data`).

    That word is then never found, and in UTF-16 no word is. Save the file as UTF-8 without a mark,
    or use `lookup.vocabulary`, which drops it.""",
    severity=Severity.WARNING,
)
UNFIT_LINES = Mistake(
    "GD840",
    "unfit-lines",
    """A table's file lacks the lines, columns or numbers that are asked of it (found by `--data`).

    Correct the file, or the initialiser's `vocab_size`, `delimiter`, `key_index` and
    `value_index`.""",
)
NOT_EXAMPLES = Mistake(
    "GD841",
    "not-examples",
    """A parser is given records that are no Examples or SequenceExamples (found by `--data`).

    Check which files reach it, and which reader. `graphdsl records` shows what a file holds.""",
)
UNFIT_FEATURE = Mistake(
    "GD842",
    "unfit-feature",
    """A record's feature has another dtype or length than the spec (found by `--data`).

    Correct the spec. A feature whose length varies is sparse or ragged, and one that some records
    lack needs a default.""",
)
MISSING_FEATURE = Mistake(
    "GD843",
    "missing-feature",
    """A required feature is in none of the sampled records (found by `--data`).

    Correct the key: the message gives the nearest one that the records have.""",
)
UNSEEN_FEATURE = Mistake(
    "GD844",
    "unseen-feature",
    """An optional feature is in none of the sampled records (found by `--data`).

    Nothing fails, but the feature is always empty or its default, as it is with a misspelt key. The
    message gives the nearest key. A rare feature may lie past the sample.""",
    severity=Severity.WARNING,
)
UNFIT_COLUMNS = Mistake(
    "GD845",
    "unfit-columns",
    """A CSV row does not fit the defaults in their number or dtypes (found by `--data`).

    Give one default for each column, in the column's dtype, and check the delimiter. An empty
    default makes its column required.""",
)
HEADER_AS_DATA = Mistake(
    "GD846",
    "header-as-data",
    """The header of a CSV file is decoded as a row (found by `--data`).

    Set `header`, or skip the first line. With several files, each has a header: skip it inside
    `flat_map` or `interleave`, since a `skip(1)` after them drops only the first file's.""",
)
READ_DIFFERENTLY = Mistake(
    "GD847",
    "read-differently",
    """TensorFlow would read this file differently than graphdsl does (found by `--data`).

    The node has attrs that start with `_graphdsl_`, with which graphdsl forgives such things as a
    byte order mark or a blank row. TensorFlow ignores them. If the graph is to run there, save the
    file as plain UTF-8 with nothing but its data.""",
    severity=Severity.WARNING,
)
AVOIDABLE_FAULT = Mistake(
    "GD848",
    "avoidable-fault",
    """Data has one of the errors from GD830 on, but the run may not fail (found by `--data`).

    A `filter`, `take`, `skip`, `shard` or branch may keep the data from the node, or
    `ignore_errors` drops it in silence. The message names the error, whose page gives the fix.""",
    severity=Severity.WARNING,
)
UNFIT_BYTES = Mistake(
    "GD849",
    "unfit-bytes",
    """Raw bytes do not fit the dtype or the shape that they are decoded to (found by `--data`).

    Give `decode_raw` the dtype that the array was written in, and `reshape` its shape. numpy writes
    `float64` and `int64` unless it is told otherwise.""",
)
REGROUPED_BYTES = Mistake(
    "GD850",
    "regrouped-bytes",
    """A batch of raw bytes is reshaped to other rows than one for each record (found by `--data`).

    The first size is left open, so nothing fails, but the rows no longer match their labels. Give
    `decode_raw` the dtype that the arrays were written in, and `reshape` their shape.""",
    severity=Severity.WARNING,
)
