import graphdsl as gd
from graphdsl.ops_defs.shapes import SCALAR
from graphdsl.ops_defs.types import TensorType
from tests.support import assert_resumes, elements, evaluate, fails, plain, traced

BAD = "INVALID_ARGUMENT"


def test_an_optional_gives_back_its_value(ops):
    optional = ops.data.optional_from_value([[1, 2], "a"])
    assert plain(evaluate(ops.data.optional_get_value(optional))) == [[1, 2], b"a"]
    assert evaluate(ops.data.optional_has_value(optional))
    assert not evaluate(ops.data.optional_has_value(ops.data.optional_none()))


def test_mistakes_are_found_when_built(ops):
    with fails(BAD, "GD541"):
        ops.data.optional_get_value(ops.data.optional_none(), output_types=[gd.int32])
    with fails(BAD, "GD207"):
        ops.data.optional_get_value(ops.data.optional_from_value([1]), output_types=[gd.int64])
    with fails(BAD, "must be an optional"):
        ops.data.optional_has_value(ops.data.range(3).handle)


def test_mistakes_that_the_checker_cannot_see_are_found_when_run(ops):
    for optional, message in (
        (ops.data.optional_none(), "has no value"),
        (ops.data.optional_from_value([1.5]), r"wanted \(int32\[\.\.\.\]\), but.*float32\[\]"),
        (ops.data.optional_from_value([1, 2]), "wanted"),
        (ops.data.range(3).handle, "must be an optional"),
    ):
        unknown = ops.placeholder_with_default(optional, None)
        with fails(BAD, message):
            evaluate(ops.data.optional_get_value(unknown, output_types=[gd.int32]))


def test_a_branch_may_leave_it_empty(ops):
    flag = ops.placeholder(gd.bool, [])
    optional = ops.cond(flag, lambda: ops.data.optional_from_value([[7]]), ops.data.optional_none)
    (value,) = ops.data.optional_get_value(optional)
    assert value.shape.dims == (1,)
    assert evaluate(value, {flag: True}).tolist() == [7]


def test_a_saved_state_holds_optionals(ops):
    def step(last, x):
        return ops.data.optional_from_value([x]), ops.data.optional_get_value(
            last, output_types=[gd.int64]
        )

    _, delay = traced(ops, [TensorType(gd.variant, SCALAR), TensorType(gd.int64, SCALAR)], step)
    start = ops.data.optional_from_value([ops.constant(9, gd.int64)])
    delayed = ops.data.scan_dataset(ops.data.range(4).handle, [start], [], delay)
    assert elements(delayed) == [(9,), (0,), (1,), (2,)]
    assert_resumes(delayed)


def test_optionals_have_sums_and_zeros(ops):
    def nested(*values):
        return ops.data.optional_from_value([ops.data.optional_from_value(values)])

    def opened(optional):
        return plain(evaluate(ops.data.optional_get_value(*ops.data.optional_get_value(optional))))

    assert opened(ops.math.add_n([nested(1, [2.0]), nested(3, [4.0])])) == [4, [6.0]]
    assert opened(ops.zeros_like(nested(1, [2.0]))) == [0, [0.0]]
    empty = ops.data.optional_none()
    assert not evaluate(ops.data.optional_has_value(ops.math.add_n([empty, ops.zeros_like(empty)])))
    with fails(BAD, "to an empty one"):
        evaluate(ops.data.optional_has_value(ops.math.add_n([empty, nested(1)])))
