"""For each code, a graph that has the mistake if `wrong` is true, and its near twin if not."""

from pathlib import Path

import numpy as np

import graphdsl as gd
from graphdsl.ops_defs.codec.models import ModelInfo, SignatureInfo, TensorInfo
from graphdsl.ops_defs.ir import Function, FunctionRef, Node
from graphdsl.ops_defs.limits import MAX_CALL_DEPTH
from graphdsl.ops_defs.shapes import Shape
from tests.support import add

TWINS = []


def twins(code):
    def register(build):
        TWINS.append((code, build))
        return build

    return register


def node_of(made):
    made = made[0] if isinstance(made, (list, tuple)) else getattr(made, "handle", made)
    return getattr(made, "op", made).node if isinstance(made, gd.Operand) else made.node


def with_attr(code, build, name, value):
    """Builders refuse most mistakes, so these are made in the finished node."""

    @twins(code)
    def attr(ops, wrong):
        node = node_of(build(ops))
        if wrong:
            node.set_attr(name, value)


def with_input(code, build, index, make):
    @twins(code)
    def input_(ops, wrong):
        node, other = node_of(build(ops)), make(ops)
        other = getattr(other, "handle", other)
        name = (other if isinstance(other, gd.Operand) else ops.constant(other)).name
        if wrong:
            node.inputs = (*node.inputs[:index], name, *node.inputs[index + 1 :])


def pair(ops):
    return ops.placeholder(gd.int32, [2])


def negated(ops):
    return ops.math.negative(pair(ops))


def numbers(ops):
    return ops.data.range(6)


def queue(ops, shapes=([],)):
    return ops.io.fifo_queue([gd.int32], shapes=shapes)


def filled_queue(ops, shapes=([],)):
    ops.io.queue_enqueue(made := queue(ops, shapes), [1])
    return made


def table(ops):
    return ops.lookup.hash_table(gd.string, gd.int64)


def mutable_table(ops, value=gd.int64, **names):
    return ops.lookup.mutable_hash_table(gd.string, value, **names)


def iterator(ops):
    return ops.data.iterator(output_types=[gd.int64])


def items(ops):
    return ops.lists.from_tensor([[1, 2]])


def export(ops, output, main=(), assets=None):
    """Makes the graph a SavedModel's."""
    init_op = ops.with_control_dependencies(main).no_op().name
    outputs = {"y": TensorInfo("dense", (output.name,), output.dtype, output.shape)}
    signatures = {"serving_default": SignatureInfo({}, outputs)}
    ops.graph.model = ModelInfo(frozenset(["serve"]), signatures, assets or {}, {}, init_op, "", "")
    ops.graph.folder = Path("model")


# ---- Structure, signatures, shapes and devices

with_attr("GD104", lambda ops: numbers(ops).map(abs), "f", FunctionRef("lost"))
with_attr("GD204", negated, "T", 3)
with_attr("GD205", lambda ops: ops.strings.string_length("a"), "unit", b"WORD")
with_attr("GD207", lambda ops: numbers(ops).prefetch(1), "output_types", (gd.int32,))
with_attr("GD208", lambda ops: numbers(ops).batch(2), "output_shapes", (Shape([3]),))
with_attr("GD310", lambda ops: add(ops, "StaticRegexFullMatch", "a", pattern="a"), "pattern", b"(")
with_attr("GD340", lambda ops: ops.cast(pair(ops), gd.int64), "DstT", gd.string)
with_attr("GD404", negated, "_class", (b"loc:@lost",))
with_input("GD202", negated, 0, lambda ops: 0.5)
with_input("GD206", lambda ops: numbers(ops).map(abs), 0, lambda ops: ops.data.from_tensors("a"))
with_input("GD301", lambda ops: pair(ops) + pair(ops), 1, lambda ops: [1, 2, 3])
with_input("GD302", lambda ops: numbers(ops).batch(2), 1, lambda ops: np.int64(0))
with_input("GD303", lambda ops: ops.io.queue_size(queue(ops)), 0, table)
with_input(
    "GD311",
    lambda ops: ops.assign_variable(ops.var_handle(gd.int32, []), 1),
    1,
    lambda ops: [1, 2],
)
with_attr(
    "GD360",
    lambda ops: ops.io.deserialize_sparse(
        ops.io.serialize_sparse([[0]], [1.0], [1], out_type=gd.variant), gd.float32
    ),
    "dtype",
    gd.int32,
)


def _edited(code, **fields):
    @twins(code)
    def field(ops, wrong):
        node = ops.with_name("b").math.negative(pair(ops.with_name("a"))).op.node
        for name, value in fields.items() if wrong else ():
            setattr(node, name, value)


_edited("GD101", inputs=("lost",))
_edited("GD102", name="a")
_edited("GD103", inputs=("b",))
_edited("GD105", op="Negate")
_edited("GD201", inputs=("a", "a"))
_edited("GD203", attrs={})
_edited("GD403", device="cpu")


@twins("GD109")
def no_kernel(ops, wrong):
    count = ops.math.negative(np.int64(-3))
    ops.data.range(count)
    if wrong:
        count.op.node.op = "Elu"


@twins("GD107")
def deep_calls(ops, wrong):
    callee = "NoOp"
    for depth in range(MAX_CALL_DEPTH + wrong):
        name = f"f{depth}"
        ops.graph.functions[name] = Function(name, (), (), [Node("call", callee)], {})
        callee = name
    ops.graph.add(Node("call", callee))


@twins("GD312")
def assignment(ops, wrong):
    variable = add(ops, "VariableV2", shape=[2], dtype=gd.int32).output
    add(ops, "Assign", ops.identity(variable) if wrong else variable, [1, 2])


@twins("GD401")
def tied_devices(ops, wrong):
    target = pair(ops.with_device("/cpu:0"))
    node = pair(ops.with_device(f"/cpu:{int(wrong)}")).op.node
    node.set_attr("_class", (f"loc:@{target.op.name}".encode(),))


@twins("GD402")
def moved_op(ops, wrong):
    ops.with_device(f"/cpu:{int(wrong)}").io.queue_size(queue(ops.with_device("/cpu:0")))


# ---- Datasets and iterators

with_input(
    "GD500",
    lambda ops: numbers(ops).concatenate(numbers(ops)),
    1,
    lambda ops: ops.data.from_tensors("a"),
)
with_input("GD501", lambda ops: numbers(ops).assert_cardinality(6), 1, lambda ops: np.int64(5))
with_input(
    "GD540",
    lambda ops: ops.data.make_iterator(numbers(ops).handle, iterator(ops)),
    0,
    lambda ops: ops.data.from_tensors("a"),
)
with_input(
    "GD541",
    lambda ops: ops.data.optional_get_value(ops.data.optional_from_value([1])),
    0,
    lambda ops: ops.data.optional_none(),
)
with_input(
    "GD543", lambda ops: ops.data.dataset_to_single_element(ops.data.range(1).handle), 0, numbers
)


def _two_widths(ops, second):
    return ops.data.from_tensors([1]).concatenate(ops.data.from_tensors([1] * second))


@twins("GD302")
def selector(ops, wrong):
    ops.data.choose_from_datasets([numbers(ops), numbers(ops)], ops.data.range(2 + wrong))


@twins("GD502")
def split(ops, wrong):
    numbers(ops).shuffle(6, 1, reshuffle_each_iteration=wrong).skip(2)


@twins("GD502")
def shard(ops, wrong):
    numbers(ops).shuffle(6, None if wrong else 1).shard(2, 0)


@twins("GD503")
def cache(ops, wrong):
    numbers(ops).repeat(-1 if wrong else 2).cache()


@twins("GD540")
def open_iterator(ops, wrong):
    ops.data.make_iterator(numbers(ops).handle, made := iterator(ops))
    ops.data.iterator_get_next(made, output_shapes=[[1] if wrong else []])


@twins("GD542")
def padding(ops, wrong):
    _two_widths(ops, 2 + wrong).padded_batch(2, [2])


@twins("GD550")
def idle_iterator(ops, wrong):
    ops.data.iterator_get_next(made := iterator(ops))
    ops.data.make_iterator(numbers(ops).handle, iterator(ops) if wrong else made)


@twins("GD551")
def served_iterator(ops, wrong):
    start = ops.data.make_iterator(numbers(ops).handle, made := iterator(ops))
    export(ops, ops.data.iterator_get_next(made)[0], [] if wrong else [start])


@twins("GD552")
def unequal_batch(ops, wrong):
    _two_widths(ops, 1 + wrong).batch(2)


@twins("GD553")
def varying_batch(ops, wrong):
    words = ops.data.from_tensor_slices(["a b", "c"]).map(lambda line: ops.strings.split(line))
    words.batch(2) if wrong else words.padded_batch(2)


@twins("GD560")
def cached_order(ops, wrong):
    numbers(ops).shuffle(6, 1, reshuffle_each_iteration=wrong).cache()


@twins("GD561")
def one_seed(ops, wrong):
    numbers(ops).map(lambda n: ops.random.stateless_normal([], [1, 2] if wrong else [n, n]))


@twins("GD562")
def python_draw(ops, wrong):
    draw = np.random.default_rng(0).integers if wrong else abs
    numbers(ops).map(lambda n: n + draw(9))


@twins("GD563")
def two_flips(ops, wrong):
    flip = ops.image.random_flip_left_right
    pairs = ops.data.from_tensors((np.ones((2, 2, 3)), np.ones((2, 2, 1))))
    pairs.map(lambda image, mask: (flip(image, 1), flip(mask, 1 + wrong)))


@twins("GD564")
def zipped_shuffles(ops, wrong):
    numbers(ops).shuffle(6, 1).zip(numbers(ops).shuffle(6, 1 + wrong))


@twins("GD572")
def short_windows(ops, wrong):
    numbers(ops).window(3, 1, drop_remainder=not wrong).flat_map(lambda w: w.batch(3)).batch(2)


@twins("GD570")
def empty_batches(ops, wrong):
    numbers(ops).batch(7 if wrong else 6, drop_remainder=True)


@twins("GD571")
def huge_cache(ops, wrong):
    ops.data.range(10**11).cache("" if wrong else "file")


# ---- Tables


def _find(ops, handle):
    return ops.lookup.lookup_table_find(handle, "a", -1)


def _fill(ops, handle, keys=("a", "b")):
    return ops.lookup.initialize_table(handle, list(keys), [1, 2])


with_attr("GD601", lambda ops: _find(ops, m := mutable_table(ops)).op and m, "key_dtype", gd.int64)
with_input("GD602", lambda ops: _fill(ops, table(ops)), 0, mutable_table)
with_attr(
    "GD603",
    lambda ops: ops.lookup.initialize_table_from_text_file(table(ops), "words.txt", -2, -1),
    "key_index",
    -1,
)
with_input(
    "GD604", lambda ops: ops.lookup.lookup_table_insert(mutable_table(ops), ["a"], [1]), 0, table
)
with_attr("GD613", mutable_table, "value_dtype", gd.string)


@twins("GD302")
def repeated_key(ops, wrong):
    _fill(ops, table(ops), ["a", "a" if wrong else "b"])


@twins("GD610")
def empty_table(ops, wrong):
    _find(ops, made := table(ops))
    _fill(ops, table(ops) if wrong else made)


@twins("GD611")
def served_table(ops, wrong):
    start = _fill(ops, made := table(ops))
    export(ops, _find(ops, made), [] if wrong else [start])


@twins("GD612")
def table_device(ops, wrong):
    table(ops.with_device("/gpu:0" if wrong else "/cpu:0"))


@twins("GD620")
def shared_dtypes(ops, wrong):
    for dtype in (gd.int64, gd.int32 if wrong else gd.int64):
        mutable_table(ops, dtype, shared_name="s")


@twins("GD621")
def shared_options(ops, wrong):
    for lines in (0, int(wrong)):
        ops.io.text_line_reader(skip_header_lines=lines, shared_name="s")


# ---- Queues, readers and lists


def _enqueue(ops):
    return ops.io.queue_enqueue(queue(ops), [1])


def _read(ops):
    work = ops.io.fifo_queue([gd.string], shapes=[[]])
    ops.io.queue_enqueue(work, ["a"])
    return ops.io.reader_read(ops.io.identity_reader(), work)


with_input("GD701", _enqueue, 0, lambda ops: ops.io.fifo_queue([gd.int64]))
with_input("GD702", _enqueue, 1, pair)
with_input(
    "GD703",
    lambda ops: ops.io.queue_dequeue_many(filled_queue(ops), 2),
    0,
    lambda ops: filled_queue(ops, ()),
)
with_input("GD704", lambda ops: ops.io.queue_dequeue(filled_queue(ops)), 0, queue)
with_attr("GD706", _enqueue, "timeout_ms", 5)
with_input("GD711", _read, 1, filled_queue)
with_attr("GD760", lambda ops: items(ops).get(0), "element_dtype", gd.int64)
with_input("GD761", lambda ops: items(ops).push([3, 4]), 1, lambda ops: [1, 2, 3])
with_input("GD762", lambda ops: items(ops).get(0), 1, lambda ops: 1)


@twins("GD705")
def waiting_initialiser(ops, wrong):
    [key] = ops.io.queue_dequeue_many(filled_queue(ops), 1)
    ops.lookup.initialize_table(
        ops.lookup.hash_table(gd.int32, gd.int32), key if wrong else [1], [2]
    )


@twins("GD707")
def last_batch(ops, wrong):
    made = ops.io.priority_queue([gd.int32], [[]])
    ops.io.queue_enqueue(made, [np.int64(1), 1])
    (ops.io.queue_dequeue_up_to if wrong else ops.io.queue_dequeue_many)(made, 2)


@twins("GD708")
def requeued_batch(ops, wrong):
    batch = ops.io.queue_dequeue_many(filled_queue(ops), 2)
    ops.io.queue_enqueue(batches := queue(ops, [[2]]), batch)
    batches.op.node.set_attr("shapes", (Shape([2 + wrong]),))


# ---- Ranges of values


def digit(ops):
    return ops.random.uniform([], 0, 10, gd.int32)


def pixels(ops):
    return ops.cast(ops.image.decode_png(ops.placeholder(gd.string, [])), gd.float32) / 255.0


twins("GD320")(lambda ops, wrong: ops.one_hot(digit(ops), 10 - wrong))
twins("GD321")(lambda ops, wrong: ops.gather(np.ones(10 - wrong), digit(ops)))
twins("GD322")(lambda ops, wrong: ops.cast(digit(ops) - int(wrong), gd.uint8))
twins("GD323")(lambda ops, wrong: pixels(ops) / (255.0 if wrong else 0.5))
twins("GD324")(lambda ops, wrong: ops.cast(pixels(ops), gd.int32 if wrong else gd.float64))


# ---- Files and callbacks

with_attr(
    "GD801",
    lambda ops: ops.io.parse_single_example(b"", [[1, 2]], 0, [], ["n"], [], [[2]]).dense_values,
    "dense_shapes",
    (Shape([3]),),
)
with_input("GD802", lambda ops: ops.io.decode_csv("1", [[1]]), 1, pair)
with_attr("GD803", lambda ops: ops.io.tf_record_reader(), "compression_type", b"gzip")


@twins("GD803")
def compression(ops, wrong):
    add(ops, "TFRecordDataset", "a.gz", "gzip" if wrong else "GZIP", 0)


@twins("GD820")
def callback(ops, wrong):
    numbers(ops).map_python(abs, gd.TensorSpec(gd.int64, []))
    if wrong:
        ops.graph.callbacks.clear()


@twins("GD821")
def asset(ops, wrong):
    path = ops.constant("/home/words.txt")
    export(ops, ops.io.read_file(path), assets={} if wrong else {path.name: "words.txt"})
