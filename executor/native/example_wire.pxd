"""Reads the protobuf wire format of Example's messages, never past the end of a slice."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t


cdef struct Slice:
    const uint8_t* at
    const uint8_t* end

cdef enum:  # tags
    VARINT_1 = 0x08
    DELIMITED_1 = 0x0A
    FIXED32_1 = 0x0D
    DELIMITED_2 = 0x12

cdef enum:  # the fields of Feature
    BYTES_LIST = 1
    FLOAT_LIST = 2
    INT64_LIST = 3

cdef enum:  # faults; a count of values is never negative
    MALFORMED = -1
    WRONG_KIND = -2

cdef enum:
    SHORT_HEADER = 4  # two tags, each with a length of one byte
    LONG_RUN = 16

cdef struct Target:
    void* values  # the bits of floats, int64s, or the starts of strings
    int64_t* ends
    const uint8_t* base  # what starts and ends count from


cdef inline bint take_varint(Slice* source, uint64_t* result) noexcept nogil:
    cdef uint64_t value = 0
    cdef int shift = 0
    cdef uint8_t byte
    while source.at < source.end and shift < 70:
        byte = source.at[0]
        source.at += 1
        value |= <uint64_t>(byte & 127) << shift
        if byte < 128:
            result[0] = value
            return True
        shift += 7
    return False


cdef inline bint take_bytes(Slice* source, uint64_t length, Slice* content) noexcept nogil:
    if length > <uint64_t>(source.end - source.at):
        return False
    content.at = source.at
    source.at += length
    content.end = source.at
    return True


cdef inline bint take_field(Slice* source, uint8_t tag, Slice* content) noexcept nogil:
    """Takes a length-delimited field, which must come next."""
    cdef uint64_t length
    cdef Slice rest
    if source.end - source.at < 2 or source.at[0] != tag:
        return False
    length = source.at[1]
    if length < 128:
        source.at += 2
    else:
        # Working on a copy lets the compiler keep `source` in registers.
        rest.at = source.at + 1
        rest.end = source.end
        if not take_varint(&rest, &length):
            return False
        source.at = rest.at
    return take_bytes(source, length, content)


cdef inline bint skip_field(Slice* source) noexcept nogil:
    cdef uint64_t tag, value
    cdef Slice content
    if not take_varint(source, &tag):
        return False
    cdef int wire_type = tag & 7
    if wire_type == 0:
        return take_varint(source, &value)
    if wire_type == 2:
        return take_varint(source, &value) and take_bytes(source, value, &content)
    if wire_type == 1 or wire_type == 5:
        return take_bytes(source, 8 if wire_type == 1 else 4, &content)
    return False


cdef inline bint states_a_length(Slice field) noexcept nogil:
    """Whether a length-delimited field starts here, however long it claims to be."""
    cdef uint64_t tag, length
    return take_varint(&field, &tag) and tag & 7 == 2 and take_varint(&field, &length)


cdef inline uint32_t load_uint32(const uint8_t* at) noexcept nogil:
    return at[0] | <uint32_t>at[1] << 8 | <uint32_t>at[2] << 16 | <uint32_t>at[3] << 24


cdef inline int64_t read_strings(Slice items, Target target, int64_t room) noexcept nogil:
    cdef int64_t count = 0
    cdef Slice item
    while items.at < items.end:
        if not take_field(&items, DELIMITED_1, &item):
            return MALFORMED
        if count < room:
            (<int64_t*>target.values)[count] = item.at - target.base
            target.ends[count] = item.end - target.base
        count += 1
    return count


cdef inline int64_t read_floats(Slice items, uint32_t* values, int64_t room) noexcept nogil:
    cdef int64_t count = 0, i
    cdef Slice packed
    if items.at < items.end and items.at[0] == DELIMITED_1:
        if not take_field(&items, DELIMITED_1, &packed) or (packed.end - packed.at) & 3:
            return MALFORMED
        count = (packed.end - packed.at) >> 2
        for i in range(min(count, room)):
            values[i] = load_uint32(packed.at + 4 * i)
        return count
    while items.at < items.end:
        if items.end - items.at < 5 or items.at[0] != FIXED32_1:
            return MALFORMED
        if count < room:
            values[count] = load_uint32(items.at + 1)
        items.at += 5
        count += 1
    return count


cdef inline int64_t read_long_run(Slice run, int64_t* values, int64_t room) noexcept nogil:
    """Packed varints. Their lengths have no pattern, so it takes no branch on where one ends."""
    cdef int64_t count = 0
    cdef uint64_t value = 0, shift = 0, widest = 0, byte, goes_on
    if not room:
        while run.at < run.end:
            goes_on = -<uint64_t>(run.at[0] >> 7)
            shift, count = shift + 7 & goes_on, count + 1 + goes_on
            widest, run.at = max(widest, shift), run.at + 1
    while run.at < run.end:
        byte, run.at = run.at[0], run.at + 1
        value |= (byte & 127) << (shift & 63)
        if count < room:
            values[count] = <int64_t>value
        goes_on = -(byte >> 7)
        value, shift, count = value & goes_on, shift + 7 & goes_on, count + 1 + goes_on
        widest = max(widest, shift)
    return MALFORMED if shift or widest >= 70 else count


cdef inline int64_t read_integers(Slice items, int64_t* values, int64_t room) noexcept nogil:
    cdef int64_t count = 0
    cdef uint64_t value
    cdef Slice run = items
    cdef bint packed = items.at < items.end and items.at[0] == DELIMITED_1
    if packed and not take_field(&items, DELIMITED_1, &run):
        return MALFORMED
    if packed and run.end - run.at >= LONG_RUN:
        return read_long_run(run, values, room)
    while run.at < run.end:
        if not packed:
            if run.at[0] != VARINT_1:
                return MALFORMED
            run.at += 1
        if not take_varint(&run, &value):
            return MALFORMED
        if count < room:
            values[count] = <int64_t>value
        count += 1
    return count


cdef inline bint is_one_short_run(Slice feature, int kind) noexcept nogil:
    """Whether the Feature is one string or packed run, which then starts after `SHORT_HEADER`."""
    cdef Py_ssize_t length = feature.end - feature.at
    if not SHORT_HEADER <= length < 128:
        return False
    return load_uint32(feature.at) == <uint32_t>(
        kind << 3 | 2 | (length - 2) << 8 | DELIMITED_1 << 16 | (length - SHORT_HEADER) << 24
    )


cdef inline bint read_lone_value(Slice feature, int kind, Target target) noexcept nogil:
    """Stores the commonest Features, one short string or one float, and says whether it did."""
    cdef const uint8_t* value = feature.at + SHORT_HEADER
    if not is_one_short_run(feature, kind):
        return False
    if kind == BYTES_LIST:
        (<int64_t*>target.values)[0] = value - target.base
        target.ends[0] = feature.end - target.base
        return True
    if kind == FLOAT_LIST and feature.end - value == 4:
        (<uint32_t*>target.values)[0] = load_uint32(value)
        return True
    return False


cdef inline int kind_of(Slice feature) noexcept nogil:
    """The field that a Feature with content sets, or 0 if it starts with none of the three."""
    cdef uint8_t tag = feature.at[0]
    return tag >> 3 if tag & 7 == 2 and tag >> 3 <= INT64_LIST else 0


cdef inline int64_t read_feature(
    Slice feature, int kind, Target target, int64_t room
) noexcept nogil:
    """Counts a Feature's values and stores the first `room` of them, or gives a fault.

    As in TensorFlow, a list of numbers is either one packed run or wholly unpacked.
    """
    cdef Slice items
    if feature.at == feature.end:
        return 0
    if not take_field(&feature, kind << 3 | 2, &items):
        return MALFORMED
    if kind == BYTES_LIST:
        return read_strings(items, target, room)
    if kind == FLOAT_LIST:
        return read_floats(items, <uint32_t*>target.values, room)
    return read_integers(items, <int64_t*>target.values, room)


cdef inline tuple diagnose(Slice feature, int kind):
    """Why `read_feature` failed: the fault, and the kind that was found."""
    cdef int found = kind_of(feature)
    return (MALFORMED if found == kind or found == 0 else WRONG_KIND), found
