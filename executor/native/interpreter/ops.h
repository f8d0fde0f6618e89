/* The ops that have a native form. */
#pragma once

#include "arithmetic.h"
#include "lists.h"

/* How an op treats its inputs: it needs their entries in row order; it also works on any slab of
them; it copies from wherever they lie; or it takes no time, however large they are. */
enum { IN_ROWS, BY_ENTRY, COPIES, QUICK };

/* Sets of kinds. */
enum {
    FLAGS = 1 << BOOL, FLOATS = 1 << FLOAT32 | 1 << FLOAT64, INDICES = 1 << INT32 | 1 << INT64,
    INTEGERS = INDICES | 1 << UINT8, SIGNED = FLOATS | INDICES, NUMBERS = FLOATS | INTEGERS, ANY = -1,
};

typedef struct {
    const char *name;
    int (*run)(const Call *);
    int manner, kinds; /* those of its first input */
    const char *attrs; /* which give `settings`: a dtype its number, a shape or list its length and entries */
    int variant;
    uint64_t unread; /* a bit for each input whose entries it does not need; the last is for the rest */
} NativeOp;

#define ENTRYWISE(name, code, kinds) {name, entrywise, BY_ENTRY, kinds, "", code}
#define REDUCTION(name, code, kinds) {name, reduce, IN_ROWS, kinds, "keep_dims", code}

static const NativeOp NATIVE_OPS[] = {
    ENTRYWISE("Add", ADD, NUMBERS), ENTRYWISE("AddV2", ADD, NUMBERS),
    ENTRYWISE("Sub", SUBTRACT, NUMBERS), ENTRYWISE("Mul", MULTIPLY, NUMBERS),
    ENTRYWISE("RealDiv", DIVIDE, FLOATS), ENTRYWISE("SquaredDifference", SQUARED_DIFFERENCE, FLOATS),
    ENTRYWISE("Maximum", MAXIMUM, NUMBERS), ENTRYWISE("Minimum", MINIMUM, NUMBERS),
    ENTRYWISE("Less", LESS, NUMBERS), ENTRYWISE("LessEqual", LESS_EQUAL, NUMBERS),
    ENTRYWISE("Greater", GREATER, NUMBERS), ENTRYWISE("GreaterEqual", GREATER_EQUAL, NUMBERS),
    ENTRYWISE("Equal", EQUAL, NUMBERS), ENTRYWISE("NotEqual", NOT_EQUAL, NUMBERS),
    ENTRYWISE("LogicalAnd", AND, FLAGS), ENTRYWISE("LogicalOr", OR, FLAGS), ENTRYWISE("LogicalNot", NOT, FLAGS),
    ENTRYWISE("Neg", NEGATE, SIGNED), ENTRYWISE("Abs", ABSOLUTE, SIGNED), ENTRYWISE("Square", SQUARE, NUMBERS),
    ENTRYWISE("Sqrt", ROOT, FLOATS), ENTRYWISE("Floor", FLOOR, FLOATS), ENTRYWISE("Ceil", CEILING, FLOATS),
    ENTRYWISE("Round", ROUND, FLOATS),
    {"FloorDiv", entrywise, IN_ROWS, SIGNED, "", FLOOR_DIVIDE},
    {"FloorMod", entrywise, IN_ROWS, INDICES, "", FLOOR_MODULO},
    {"Cast", cast, BY_ENTRY, NUMBERS | FLAGS, "DstT Truncate"},
    {"SelectV2", choose, BY_ENTRY, FLAGS, ""},
    {"Select", choose, IN_ROWS, FLAGS, "", 1},
    REDUCTION("Sum", ADD, INDICES | 1 << FLOAT32), REDUCTION("Mean", MEAN, 1 << FLOAT32),
    REDUCTION("Prod", MULTIPLY, INDICES), REDUCTION("Max", MAXIMUM, INTEGERS),
    REDUCTION("Min", MINIMUM, INTEGERS), REDUCTION("All", AND, FLAGS), REDUCTION("Any", OR, FLAGS),
    {"Cumsum", cumulative_sum, IN_ROWS, INDICES, "exclusive reverse"},
    {"Range", count_up, IN_ROWS, INDICES, ""},
    {"Where", where, IN_ROWS, FLAGS, ""},
    {"OneHot", one_hot, IN_ROWS, INTEGERS, "axis"},
    {"ScatterNd", scatter, IN_ROWS, INDICES, ""},
    {"Shape", measure_shape, QUICK, ANY, "out_type", 0, 1},
    {"Size", measure_size, QUICK, ANY, "out_type", 0, 1},
    {"Rank", measure_rank, QUICK, ANY, "", 0, 1},
    {"EnsureShape", ensure_shape, QUICK, ANY, "shape", 0, 1},
    {"Assert", assert_true, QUICK, FLAGS, "", 0, ~(uint64_t)1},
    {"Reshape", reshape, QUICK, ANY, ""},
    {"ExpandDims", expand_dims, QUICK, ANY, ""},
    {"Squeeze", squeeze, QUICK, ANY, "squeeze_dims"},
    {"Transpose", transpose, QUICK, ANY, ""},
    {"ReverseV2", reverse, QUICK, ANY, ""},
    {"Slice", slice, QUICK, ANY, ""},
    {"StridedSlice", strided_slice, QUICK, ANY, "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"},
    {"Unpack", unstack, QUICK, ANY, "axis"},
    {"BroadcastTo", broadcast_to, QUICK, ANY, ""},
    {"Fill", fill, QUICK, INDICES, ""},
    {"GatherV2", gather, COPIES, ANY, "batch_dims"},
    {"Pack", stack, COPIES, ANY, "axis"},
    {"ConcatV2", concatenate, COPIES, ANY, ""},
    {"Pad", pad, COPIES, ANY, ""},
    {"PadV2", pad, COPIES, ANY, ""},
    {"Tile", tile, COPIES, ANY, ""},
    {"ZerosLike", zeros_like, COPIES, ANY, ""},
    {"EmptyTensorList", empty_list, QUICK, ANY, "element_dtype"},
    {"TensorListReserve", reserve_list, QUICK, ANY, "element_dtype"},
    {"TensorListFromTensor", list_of_rows, QUICK, ANY, "element_dtype"},
    {"TensorListLength", list_length, QUICK, ANY, "", 0, 1},
    {"TensorListGetItem", get_item, QUICK, ANY, "element_dtype", 0, 1},
    {"TensorListSetItem", set_item, QUICK, ANY, "element_dtype resize_if_index_out_of_bounds", 0, 5},
    {"TensorListPushBack", push_item, QUICK, ANY, "element_dtype", 0, 3},
    {"TensorListStack", stack_items, COPIES, ANY, "element_dtype num_elements", 0, 1},
    {NULL},
};
