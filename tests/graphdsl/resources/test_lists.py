import pytest

import graphdsl as gd
from tests.support import assert_resumes, evaluate, fails, findings, plain


def test_each_change_gives_a_new_list(ops):
    first = ops.lists.empty(gd.float32, []).push(1).push(2)
    shorter, last = first.pop()
    versions = [first, first.push(3), first.set(0, 5), shorter, first.set(3, 4, grow=True)]
    assert plain(evaluate(versions)) == [[1, 2], [1, 2, 3], [5, 2], [1], [1, 2, None, 4]]
    assert plain(evaluate([last, first[0], first.length(), first.gather([1, 1])])) == [
        2,
        1,
        2,
        [2, 2],
    ]


def test_parts_of_any_length(ops):
    parts = ops.lists.split(["a", "b", "c"], [1, 2])
    joined = parts.extend(parts.resize(1)).scatter([3], [["d"]]).concat()
    assert evaluate(joined).tolist() == [b"a", b"b", b"c", b"a", b"d"]


def test_a_loop_carries_a_list(ops):
    count = ops.placeholder(gd.int32, [])
    _, squares = ops.while_loop(
        lambda i, _: i < count,
        lambda i, found: (i + 1, found.push([i, i * i])),
        (0, ops.lists.empty(gd.int32, [2])),
    )
    table = squares.stack()
    assert table.shape.dims == (None, 2)
    assert findings(ops.graph) == []
    assert evaluate(table, {count: 70}).tolist() == [[i, i * i] for i in range(70)]
    assert evaluate(table, {count: 0}).shape == (0, 2)


def test_a_loop_keeps_the_length_of_a_list_that_it_fills(ops):
    _, filled = ops.while_loop(
        lambda i, _: i < 40,
        lambda i, so_far: (i + 1, so_far.set(i, -i)),
        (0, ops.lists.reserve(gd.int32, 40, [])),
    )
    assert filled.stack().shape.dims == (40,)
    assert evaluate(filled.stack()).tolist() == [-i for i in range(40)]


def test_branches_may_give_lists_of_other_shapes(ops):
    flag = ops.placeholder(gd.bool, [])
    chosen = ops.cond(
        flag, lambda: ops.lists.from_tensor([[1]]), lambda: ops.lists.from_tensor([[2, 3]])
    )
    assert chosen.spec == gd.TensorListSpec(gd.int32, [None])
    assert evaluate(chosen.stack(), {flag: False}).tolist() == [[2, 3]]


def test_a_batch_of_lists(ops):
    batch = ops.lists.batch([ops.lists.empty(gd.int32, []), ops.lists.from_tensor([1])])
    longer = batch.push([7, 8]).extend(batch)
    assert plain(evaluate(longer)) == [[7], [1, 8, 1]]
    assert plain(evaluate([each.length() for each in longer.unbatch()])) == [1, 3]


def test_a_list_can_be_fed(ops):
    given = gd.TensorList(ops.placeholder(gd.variant, []), gd.int64, [None])
    assert evaluate(given.concat(), {given: [[1], [2, 3]]}).tolist() == [1, 2, 3]
    with fails("INVALID_ARGUMENT", "the shape of element 1"):
        evaluate(given.concat(), {given: [[1], 2]})


def test_datasets_hold_lists_and_save_them(ops):
    def remember(seen, number):
        return seen.push(number), seen.stack()

    assert_resumes(ops.data.range(4).scan(ops.lists.empty(gd.int64, []), remember).handle)
    batches = ops.data.range(3).map(lambda n: ops.lists.from_tensor(ops.range(n))).batch(2)
    assert repr(batches.element_spec) == "list[?] of int64[]"
    assert plain(list(batches)) == [[[], [0]], [[0, 1]]]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda o, ints: ints.push(1.5), "wanted int32"),
        (lambda o, ints: ints.extend([1]), "wanted a TensorList"),
        (lambda o, ints: list(ints), "no elements until the graph runs"),
        (lambda o, ints: gd.TensorList(ints.handle, gd.string), "holds int32"),
        (lambda o, ints: gd.TensorList([1]), "from_tensor makes a list"),
        (lambda o, ints: o.lists.batch([]), "wanted a list of TensorLists"),
        (lambda o, ints: o.lists.from_tensor(1), "rank 1 or more"),
        (lambda o, ints: o.lists.reserve(gd.int32, -1), "cannot be negative"),
    ],
)
def test_a_mistake_leaves_the_graph_as_it_was(ops, mistake, message):
    ints = ops.lists.empty(gd.int32, [])
    before = ops.graph.to_bytes()
    with fails("INVALID_ARGUMENT", message):
        mistake(ops, ints)
    assert ops.graph.to_bytes() == before
