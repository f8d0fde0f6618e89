"""The special functions that numpy lacks. Each overwrites a vector of doubles with its values."""

from libc cimport math

from ops_defs.machine cimport Released, regain_gil, release_gil_for

ctypedef double (*Function)(double) noexcept nogil


cdef void overwrite(double[::1] values, Function function) noexcept:
    cdef Py_ssize_t i
    cdef Released thread = release_gil_for(16 * values.shape[0])
    for i in range(values.shape[0]):
        values[i] = function(values[i])
    regain_gil(thread)


cdef double normal_quantile(double p) noexcept nogil:
    """Solves `erfc(y) / 2 = p` by Newton's method on the logarithm, which is nearly a parabola."""
    if p > 0.5:
        return -normal_quantile(1 - p)
    if p <= 0:
        return -math.INFINITY if p == 0 else math.NAN
    cdef double y = math.sqrt(-math.log(4 * p * (1 - p)) * math.M_PI / 4), tail, excess, step
    for _ in range(16):
        tail = math.erfc(y)
        # Near the middle, erf keeps the digits that erfc loses.
        excess = 1 - 2 * p - math.erf(y) if p > 0.25 else tail - 2 * p
        step = math.log1p(excess / (2 * p)) * tail / (math.M_2_SQRTPI * math.exp(-y * y))
        if not math.isfinite(step):
            break
        y += step
        if math.fabs(step) <= 1e-9 * y:
            break
    return -math.M_SQRT2 * y


def erf(double[::1] values):
    overwrite(values, math.erf)


def erfc(double[::1] values):
    overwrite(values, math.erfc)


def lgamma(double[::1] values):
    overwrite(values, math.lgamma)


def ndtri(double[::1] values):
    overwrite(values, normal_quantile)
