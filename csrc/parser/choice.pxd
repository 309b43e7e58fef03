# From a state's scores to its best valid action, and that action's log-probability among the valid ones.

from libc.math cimport expf, logf
from libc.stdint cimport uint8_t

cdef enum:
    NEGLIGIBLE = 12  # an action that scores this far below the best has no weight

cdef struct Choice:
    int action
    float log_probability


cdef inline Choice choose(const float* scores, const uint8_t* valid, int count) noexcept nogil:
    """The first of the valid actions with the highest score. Scores that are not finite still give a valid one."""
    cdef int action, best = -1
    cdef float odds = 1
    for action in range(count):
        if valid[action] and (best < 0 or scores[action] > scores[best]):
            best = action
    for action in range(count):
        if valid[action] and scores[best] - scores[action] < NEGLIGIBLE and action != best:
            odds += expf(scores[action] - scores[best])
    return Choice(best, -logf(odds))
