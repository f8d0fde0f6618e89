/* The ops that have a native form for small tensors. */
#pragma once

#include "small_lists.h"
#include "small_math.h"

typedef struct {
    const char *name;
    int (*run)(const Call *);
    int variant;
    uint64_t unread; /* a bit for each input whose entries it does not need; the last is for the rest */
    const char *attrs; /* which give `settings`: a dtype its number, a shape or list its length and entries */
} SmallOp;

#define ENTRYWISE(name, code) {name, entrywise, code, 0, ""}
#define REDUCTION(name, code) {name, reduce, code, 0, "keep_dims"}

static const SmallOp SMALL_OPS[] = {
    ENTRYWISE("Add", ADD), ENTRYWISE("AddV2", ADD), ENTRYWISE("Sub", SUBTRACT),
    ENTRYWISE("Mul", MULTIPLY), ENTRYWISE("RealDiv", DIVIDE),
    ENTRYWISE("FloorDiv", FLOOR_DIVIDE), ENTRYWISE("FloorMod", FLOOR_MODULO),
    ENTRYWISE("Maximum", MAXIMUM), ENTRYWISE("Minimum", MINIMUM),
    ENTRYWISE("Less", LESS), ENTRYWISE("LessEqual", LESS_EQUAL),
    ENTRYWISE("Greater", GREATER), ENTRYWISE("GreaterEqual", GREATER_EQUAL),
    ENTRYWISE("Equal", EQUAL), ENTRYWISE("NotEqual", NOT_EQUAL),
    ENTRYWISE("LogicalAnd", AND), ENTRYWISE("LogicalOr", OR), ENTRYWISE("LogicalNot", NOT),
    ENTRYWISE("Neg", NEGATE), ENTRYWISE("Abs", ABSOLUTE), ENTRYWISE("Square", SQUARE),
    ENTRYWISE("Sqrt", ROOT), ENTRYWISE("Floor", FLOOR), ENTRYWISE("Ceil", CEILING),
    ENTRYWISE("Round", ROUND),
    REDUCTION("Sum", ADD), REDUCTION("Prod", MULTIPLY), REDUCTION("Max", MAXIMUM),
    REDUCTION("Min", MINIMUM), REDUCTION("All", AND), REDUCTION("Any", OR),
    {"Cumsum", cumulative_sum, 0, 0, "exclusive reverse"},
    {"Cast", cast, 0, 0, "DstT Truncate"},
    {"Range", count_up, 0, 0, ""},
    {"Select", choose, 1, 0, ""},
    {"SelectV2", choose, 0, 0, ""},
    {"Where", where, 0, 0, ""},
    {"Shape", measure_shape, 0, 1, "out_type"},
    {"Size", measure_size, 0, 1, "out_type"},
    {"Rank", measure_rank, 0, 1, ""},
    {"EnsureShape", ensure_shape, 0, 1, "shape"},
    {"Assert", assert_true, 0, ~(uint64_t)1, ""},
    {"Reshape", reshape, 0, 0, ""},
    {"ExpandDims", expand_dims, 0, 0, ""},
    {"Squeeze", squeeze, 0, 0, "squeeze_dims"},
    {"Transpose", transpose, 0, 0, ""},
    {"ReverseV2", reverse, 0, 0, ""},
    {"Slice", slice, 0, 0, ""},
    {"StridedSlice", strided_slice, 0, 0, "begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask"},
    {"GatherV2", gather, 0, 0, "batch_dims"},
    {"Pack", stack, 0, 0, "axis"},
    {"Unpack", unstack, 0, 0, "axis"},
    {"ConcatV2", concatenate, 0, 0, ""},
    {"Pad", pad, 0, 0, ""},
    {"PadV2", pad, 0, 0, ""},
    {"Tile", tile, 0, 0, ""},
    {"BroadcastTo", broadcast_to, 0, 0, ""},
    {"Fill", fill, 0, 0, ""},
    {"ZerosLike", zeros_like, 0, 0, ""},
    {"EmptyTensorList", empty_list, 0, 0, "element_dtype"},
    {"TensorListReserve", reserve_list, 0, 0, "element_dtype"},
    {"TensorListFromTensor", list_of_rows, 0, 0, "element_dtype"},
    {"TensorListLength", list_length, 0, 1, ""},
    {"TensorListGetItem", get_item, 0, 1, "element_dtype"},
    {"TensorListSetItem", set_item, 0, 5, "element_dtype resize_if_index_out_of_bounds"},
    {"TensorListPushBack", push_item, 0, 3, "element_dtype"},
    {"TensorListStack", stack_items, 0, 1, "element_dtype num_elements"},
    {NULL},
};
