"""Chooses boxes: random crops, and the best of those that overlap."""

import numpy as np

from libc.math cimport lrintf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint32_t

from ops_defs.machine cimport Released, regain_gil, release_gil_for

cdef extern from "vector_loops.h":
    pass


cdef struct Box:
    int64_t top, left, height, width


cdef struct Wishes:
    float least_aspect, most_aspect, least_area, most_area, least_covered


def sample_crops(
    const int64_t[:, :] sizes,
    const float[:, :] objects,
    const uint32_t[:, ::1] samples,
    aspect_range,
    area_range,
    float least_covered,
):
    if sizes.shape[1] < 2 or objects.shape[1] != 4 or samples.shape[0] != sizes.shape[0]:
        raise ValueError("each image needs a height, a width and samples, and each object a box")
    cdef Wishes wishes = Wishes(
        aspect_range[0], aspect_range[1], area_range[0], area_range[1], least_covered
    )
    result = np.empty((2, sizes.shape[0], 3), np.int64), np.empty((sizes.shape[0], 4), np.float32)
    cdef int64_t[:, :, ::1] slices = result[0]
    cdef float[:, ::1] boxes = result[1]
    cdef float height, width
    cdef const uint32_t* stream
    cdef Py_ssize_t image
    cdef Box crop
    for image in range(sizes.shape[0]):
        stream = &samples[image, 0]
        for _ in range(samples.shape[1] // 4):
            if (
                try_crop(&crop, sizes[image, 0], sizes[image, 1], &wishes, &stream)
                and covers(&crop, sizes[image, 0], sizes[image, 1], objects, wishes.least_covered)
            ):
                break
        else:
            crop = Box(0, 0, sizes[image, 0], sizes[image, 1])
        slices[0, image, 0], slices[0, image, 1], slices[0, image, 2] = crop.top, crop.left, 0
        slices[1, image, 0], slices[1, image, 1], slices[1, image, 2] = crop.height, crop.width, -1
        height, width = sizes[image, 0], sizes[image, 1]
        boxes[image, 0], boxes[image, 2] = crop.top / height, (crop.top + crop.height) / height
        boxes[image, 1], boxes[image, 3] = crop.left / width, (crop.left + crop.width) / width
    return result


cdef inline int64_t below(int64_t limit, const uint32_t** stream) noexcept:
    cdef uint32_t sample = stream[0][0]
    stream[0] += 1
    return sample % limit


cdef inline float set_height(Box* crop, int64_t height, float aspect) noexcept:
    """Gives the area."""
    crop.height, crop.width = height, lrintf(height * aspect)
    return crop.height * crop.width


cdef bint try_crop(
    Box* crop, int64_t height, int64_t width, Wishes* wishes, const uint32_t** stream
) noexcept:
    """Draws a shape, a size and a place, from four samples at most."""
    cdef float share = below(1 << 23, stream) / <float>(1 << 23)
    cdef float aspect = share * (wishes.most_aspect - wishes.least_aspect) + wishes.least_aspect
    if not aspect > 0 or height <= 0 or width <= 0 or wishes.least_area > wishes.most_area:
        return False
    cdef float least = wishes.least_area * width * height, most = wishes.most_area * width * height
    cdef int64_t lowest = lrintf(sqrtf(least / aspect)), highest = lrintf(sqrtf(most / aspect))
    if lrintf(highest * aspect) > width:
        highest = <int64_t>((width + 0.5 - <float>1e-7) / aspect)
        highest -= lrintf(highest * aspect) > width
    highest = min(highest, height)
    if 0 <= lowest < highest:
        highest = lowest + below(highest - lowest + 1, stream)
    cdef float area = set_height(crop, highest, aspect)
    if area < least:
        area = set_height(crop, crop.height + 1, aspect)
    if area > most:
        area = set_height(crop, crop.height - 1, aspect)
    if not (least <= area <= most and 0 < crop.height <= height and 0 < crop.width <= width):
        return False
    crop.top = below(height - crop.height, stream) if crop.height < height else 0
    crop.left = below(width - crop.width, stream) if crop.width < width else 0
    return True


cdef bint covers(
    Box* crop, int64_t height, int64_t width, const float[:, :] objects, float least
) noexcept:
    """Whether the crop holds this share of some object."""
    cdef int64_t top, left, bottom, right, rows, columns
    cdef float area
    cdef Py_ssize_t i
    for i in range(objects.shape[0]):
        top, bottom = <int64_t>(objects[i, 0] * height), <int64_t>(objects[i, 2] * height)
        left, right = <int64_t>(objects[i, 1] * width), <int64_t>(objects[i, 3] * width)
        area = (bottom - top) * (right - left)
        rows = max(min(bottom, crop.top + crop.height) - max(top, crop.top), 0)
        columns = max(min(right, crop.left + crop.width) - max(left, crop.left), 0)
        if area >= 1 and <float>(rows * columns) / area >= least:
            return True
    return False


def suppress(const float[:, ::1] boxes, Py_ssize_t limit, float most_overlap):
    if boxes.shape[1] != 4:
        raise ValueError("a box has four sides")
    result = np.empty(min(limit, boxes.shape[0]), np.int32)
    cdef int32_t[::1] kept = result
    cdef Py_ssize_t count = 0, box, other
    cdef Released thread = release_gil_for(boxes.shape[0] * kept.shape[0])
    for box in range(boxes.shape[0]):
        if count == kept.shape[0]:
            break
        for other in range(count):
            if overlap(&boxes[box, 0], &boxes[kept[other], 0]) > most_overlap:
                break
        else:
            kept[count] = box
            count += 1
    regain_gil(thread)
    return result[:count]


cdef inline float overlap(const float* a, const float* b) noexcept nogil:
    """The intersection of two boxes over their union."""
    cdef float first = (a[2] - a[0]) * (a[3] - a[1]), second = (b[2] - b[0]) * (b[3] - b[1])
    cdef float rows = min(a[2], b[2]) - max(a[0], b[0]), columns = min(a[3], b[3]) - max(a[1], b[1])
    if first <= 0 or second <= 0 or rows <= 0 or columns <= 0:
        return 0
    return rows * columns / (first + second - rows * columns)
