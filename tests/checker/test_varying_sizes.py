import pytest

import graphdsl as gd


def culprits(graph):
    return [site.node.op for each in gd.check(graph).diagnostics for site in each.notes]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        pytest.param(lambda ops, d: d, ["Range"], id="directly"),
        pytest.param(lambda ops, d: d.filter(lambda x: ops.size(x) > 1), ["Range"], id="filtered"),
        pytest.param(lambda ops, d: d.enumerate(), ["Range"], id="zipped"),
        pytest.param(lambda ops, d: d.map(lambda x: ops.one_hot(x, 3)), ["Range"], id="one-hot"),
        pytest.param(lambda ops, d: d.map(lambda x: x[1:]), ["Range"], id="open-slice"),
        pytest.param(lambda ops, d: d.map(lambda x: ops.math.reduce_sum(x)), [], id="reduced"),
        pytest.param(lambda ops, d: d.map(lambda x: ops.reshape(x, [-1])[:2]), [], id="cut"),
        pytest.param(lambda ops, d: d.padded_batch(2, [9], drop_remainder=True), [], id="padded"),
    ],
)
def test_the_node_that_sets_the_size_is_found_through_later_stages(ops, after, expected):
    after(ops, ops.data.range(2, 6).map(lambda n: ops.range(0, n))).batch(2)
    assert culprits(ops.graph) == expected


def test_a_captured_size_is_the_same_for_all_elements(ops):
    size = ops.placeholder(gd.int64, [])
    ops.data.range(4).map(lambda _: ops.range(0, size)).batch(2)
    assert culprits(ops.graph) == []


@pytest.mark.parametrize(
    ("after", "is_varying"),
    [
        pytest.param(lambda o, x: x, True, id="decoded"),
        pytest.param(lambda o, x: o.cast(x, gd.float32) / 255, True, id="scaled"),
        pytest.param(lambda o, x: o.image.random_flip_left_right(x), True, id="flipped"),
        pytest.param(lambda o, x: o.image.random_contrast(x, 0.5, 1.0), True, id="contrast"),
        pytest.param(lambda o, x: o.image.resize(x, [8, 8]), False, id="resized"),
        pytest.param(lambda o, x: x[:8, :8], False, id="cut"),
        pytest.param(lambda o, x: o.ensure_shape(x, [8, 8, None]), False, id="stated"),
    ],
)
@pytest.mark.parametrize("channels", [0, 3])
def test_decoded_images(ops, after, is_varying, channels):
    files = ops.data.from_tensor_slices(["a", "b"])
    files.map(lambda data: after(ops, ops.image.decode_png(data, channels))).batch(2)
    found = gd.check(ops.graph).diagnostics
    assert [(each.code, "resize" in each.help) for each in found] == [("GD553", True)] * is_varying


@pytest.mark.parametrize("count", [9, 12, 14])
@pytest.mark.parametrize(("shift", "stride"), [(1, 1), (3, 1), (2, 2), (6, 2)])
@pytest.mark.parametrize(("size", "drops"), [(2, False), (4, False), (4, True)])
def test_short_windows_are_reported_just_if_a_batch_fails(ops, count, shift, stride, size, drops):
    windows = ops.data.range(count).window(3, shift, stride).flat_map(lambda w: w.batch(3))
    batches = windows.batch(size, drops)
    if culprits(ops.graph) == ["WindowDataset"]:
        with pytest.raises(gd.errors.InvalidArgumentError, match="drop_remainder=True"):
            list(batches)
    else:
        assert culprits(ops.graph) == []
        list(batches)


@pytest.mark.parametrize("drops", [False, True])
def test_short_windows_are_followed_through_pairs_and_slices(ops, drops):
    windows = ops.data.range(20).map(lambda n: (n, n)).window(5, 1)
    rows = windows.flat_map(lambda a, b: ops.data.zip(a.batch(5, drops), b.batch(5, drops)))
    rows.shuffle(9).map(lambda a, b: (a[:-1], b[-1])).batch(4)
    assert culprits(ops.graph) == ["WindowDataset"] * (not drops)
