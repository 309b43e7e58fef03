# The splitter's network: the chance that a sentence ends at a gap. export/train_splitter.py trains its twin.

from libc.math cimport expf
from libc.stdint cimport int8_t, int16_t

from gap_features cimport CUES, WORDS, Features

cdef enum:
    WORD_WIDTH = 16
    HIDDEN = 48
    INNER = 16

cdef struct Network:
    const int8_t* words  # [WORD_ROWS, WORD_WIDTH]
    const int8_t* suffixes  # [SUFFIX_ROWS, WORD_WIDTH], on the same scale
    const int8_t* cues  # [CUE_ROWS, HIDDEN]
    const float* cue_scales  # [HIDDEN]
    const float* context  # [WORDS * WORD_WIDTH, HIDDEN], with the words' scale folded in
    const float* inner  # [HIDDEN + 1, INNER], the last row being the bias
    const float* output  # [INNER + 1]


cdef inline float leaky_relu(float value) noexcept nogil:
    return max(value, value / 8)


cdef inline float chance(const Network& network, const Features& features) noexcept nogil:
    cdef int16_t sums[HIDDEN]
    cdef float hidden[HIDDEN]
    cdef float inner[INNER]
    cdef float value
    cdef const int8_t* row
    cdef const float* weights = network.context
    cdef int feature, unit, column
    for unit in range(HIDDEN):
        sums[unit] = 0
    for feature in range(CUES):
        row = network.cues + features.cues[feature] * HIDDEN
        for unit in range(HIDDEN):
            sums[unit] += row[unit]
    for unit in range(HIDDEN):
        hidden[unit] = sums[unit] * network.cue_scales[unit]
    for feature in range(WORDS):
        for column in range(WORD_WIDTH):
            value = (
                network.words[features.words[feature] * WORD_WIDTH + column]
                + network.suffixes[features.suffixes[feature] * WORD_WIDTH + column]
            )
            for unit in range(HIDDEN):
                hidden[unit] += value * weights[unit]
            weights += HIDDEN
    for column in range(INNER):
        inner[column] = network.inner[HIDDEN * INNER + column]
    for unit in range(HIDDEN):
        value = leaky_relu(hidden[unit])
        for column in range(INNER):
            inner[column] += value * network.inner[unit * INNER + column]
    value = network.output[INNER]
    for column in range(INNER):
        value += leaky_relu(inner[column]) * network.output[column]
    return 1 / (1 + expf(-value))
