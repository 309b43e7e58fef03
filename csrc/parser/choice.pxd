# From a state's scores to its best valid action, and that action's log-probability among the valid ones.
#
# The two loops have no branches, and their maxima and sums are of integers. A compiler can therefore
# vectorise them, and the result is the same however it does so.

from libc.math cimport logf
from libc.stdint cimport INT32_MAX, INT32_MIN, int32_t, uint8_t, uint32_t
from libc.string cimport memcpy

cdef enum:
    FRACTION_BITS = 23  # of a float
    EXPONENT_BIAS = 127
    ODDS_BITS = 20  # an action's odds against the best one are counted in steps of 2 ** -ODDS_BITS
    MOST_ACTIONS = (1 << (32 - ODDS_BITS)) - 1  # so that the sum of their odds fits 32 bits
    FARTHEST = 0x41800000  # the bits of 16.0; an action that scores so far below the best has odds of 0

cdef struct Choice:
    int action
    float log_probability


cdef inline int32_t bits_of(float value) noexcept nogil:
    cdef int32_t bits
    memcpy(&bits, &value, sizeof(float))
    return bits


cdef inline float float_of(int32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, sizeof(float))
    return value


cdef inline int32_t mirror_negatives(int32_t bits) noexcept nogil:
    """From a float's bits to an integer that sorts as the float does, or back."""
    return bits ^ ((bits >> 31) & INT32_MAX)


cdef inline int32_t odds_of(float lead) noexcept nogil:
    """exp(-|lead|) in steps of 2 ** -ODDS_BITS, to one part in 10,000. It is 0 if `lead` is not finite."""
    cdef int32_t excess = (bits_of(lead) & INT32_MAX) - FARTHEST
    cdef float distance = float_of(FARTHEST + (excess & excess >> 31))  # `min` would compile to a branch
    cdef float power = <float>(EXPONENT_BIAS + ODDS_BITS) - distance * <float>1.442695
    cdef int32_t whole = <int32_t>power
    cdef float rest = power - <float>whole
    cdef float fraction = <float>1 + rest * (<float>0.695425 + rest * (<float>0.226308 + rest * <float>0.078267))
    return <int32_t>(float_of(whole << FRACTION_BITS) * fraction)


cdef inline Choice choose(const float* scores, const uint8_t* valid, int count, int32_t* ranks) noexcept nogil:
    """The first of the valid actions with the highest score. `ranks` is scratch space, with room for `count`."""
    cdef int32_t rank, is_valid, top = INT32_MIN
    cdef int action, best = 0
    cdef uint32_t odds = 0
    for action in range(count):
        is_valid = -<int32_t>valid[action]
        rank = mirror_negatives(bits_of(scores[action] + <float>0))  # the sum turns -0 into 0
        rank = rank & is_valid | INT32_MIN & ~is_valid
        ranks[action] = rank
        top = max(top, rank)
    for action in range(count):
        odds += odds_of(float_of(mirror_negatives(top)) - float_of(mirror_negatives(ranks[action])))
    while ranks[best] != top or not valid[best]:
        best += 1
    return Choice(best, -logf(<float>max(odds, 1u << ODDS_BITS) / <float>(1 << ODDS_BITS)))
