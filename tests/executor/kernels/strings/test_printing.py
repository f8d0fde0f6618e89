import numpy as np
import pytest

import graphdsl as gd
from graphdsl.cli.writes import refuse_writes
from tests.support import assert_runs_on_blocks, evaluate, fails


@pytest.mark.parametrize(
    ("value", "summarize", "text"),
    [
        (np.float32([1.5, 1e-7, 1 / 3, np.nan]), 3, "[1.5 1e-07 0.333333343 nan]"),
        (np.float64(1 / 3), 3, "0.33333333333333331"),
        (np.arange(10), 2, "[0 1 ... 8 9]"),
        (np.arange(9).reshape(3, 3), 1, "[[0 ... 2]\n ...\n [6 ... 8]]"),
        (np.zeros((2, 1, 1), bool), -1, "[[[0]]\n\n [[0]]]"),
        ('é"\n\x01', 3, r'"é\"\n\001"'),
        (np.ones(2, np.complex64), 3, "[? ?]"),
    ],
)
def test_format(ops, value, summarize, text):
    formatted = ops.strings.string_format([value], template="<%s>", summarize=summarize)
    assert evaluate(formatted).decode() == f"<{text}>"


def test_a_template_must_fit_its_inputs(ops):
    with fails("INVALID_ARGUMENT", "has 2 placeholders, but there are 1 inputs"):
        ops.strings.string_format([1], template="%s%s")


def test_format_on_blocks(ops):
    def body(*values):
        return ops.strings.string_format([*values, [1, 2]], template="%s %s: %s%s")

    assert_runs_on_blocks(ops, body, [1, -20], [0.5, 1e9], ["a\n", ""])


def test_print_passes_its_input_on_and_stops_after_first_n(ops, capsys):
    def shown(x):
        return ops.strings.print_through(x, [x, [[1, 2], [3, 4]]], message="at ", first_n=2)

    assert list(ops.data.range(20).map(shown)) == list(range(20))
    assert capsys.readouterr().err == "at [0][[1 2][3...]...]\nat [1][[1 2][3...]...]\n"


def test_printed_text_cannot_move_the_cursor(ops, capsys, caplog):
    with gd.Session(ops.graph) as session:
        session.run(ops.strings.print(b"a\tb\n\x1b[2J\r\xff", output_stream="stdout"))
        session.run(ops.strings.print("100%\x07", output_stream="log(warning)"))
    assert capsys.readouterr().out == "a\tb\n\\x1b[2J\\r\\xff\n"
    assert [(each.levelname, each.message) for each in caplog.records] == [("WARNING", "100%\\x07")]
    with fails("INVALID_ARGUMENT", "or file://PATH"):
        ops.strings.print("a", output_stream="printer")


def test_printing_to_a_file_counts_as_a_write(ops, tmp_path):
    to_file = ops.strings.print("a", output_stream=f"file://{tmp_path}/log")
    with gd.Session(ops.graph) as session:
        session.run(to_file)
        session.run(to_file)
    assert (tmp_path / "log").read_bytes() == b"a\na\n"
    refuse_writes(ops.graph, [ops.strings.print("a").name], [])
    with fails("PERMISSION_DENIED", "--allow-writes"):
        refuse_writes(ops.graph, [to_file.name], [])
