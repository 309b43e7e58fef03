# How far to trust a graph and each of its edges. docs/confidence.md describes the features.
#
# A step's *doubt* is the negative log-probability of its action. An edge's confidence is a logistic
# function of its features, and a graph's is another, of the mean of those over its scored edges.

from libc.math cimport expf, logf
from libcpp.vector cimport vector

from graph cimport REMOTE
from output cimport Built, Draft
from state cimport MAX_CATEGORIES, REPAIRED, U_LABEL, Categories, Label, State

# In the order of FEATURES in transitions/confidence.py. A flag for each category follows them.
cdef enum:
    BIAS, HOLDS_UNIT, IS_REMOTE, IS_IMPLICIT, IS_REPAIRED, LENGTH
    OWN_DOUBT, BOUNDARY_DOUBT, CHILDREN_DOUBT, SIBLINGS_DOUBT, SENTENCE_DOUBT
    NAMED_FEATURES

cdef enum:
    MOST_FEATURES = NAMED_FEATURES + MAX_CATEGORIES
    MOST_DOUBT = 16

cdef struct Calibration:
    vector[float] edge, graph  # a weight for each feature

cdef struct Evidence:  # what the edges of one graph share; its space is used again for the next
    vector[float] below  # for each node, the doubt of the primary edges that leave it
    float length, sentence_doubt


cdef inline int record_doubt(State* state, float log_probability) except -1 nogil:
    """Note the doubt of the step just taken. One that is not a number counts as the most."""
    cdef float doubt = max(-log_probability, <float>0) if -log_probability < MOST_DOUBT else <float>MOST_DOUBT
    state.doubts.push_back(state.doubts.back() + doubt)
    return 0


cdef inline float doubt_between(const State* state, int first, int end) noexcept nogil:
    cdef int steps = state.doubts.size() - 1
    return state.doubts[min(max(end, 0), steps)] - state.doubts[min(max(first, 0), steps)]


cdef inline float doubt_at(const State* state, int step) noexcept nogil:
    return doubt_between(state, step, step + 1)


cdef inline float log_doubt(float doubt) noexcept nogil:
    return logf(doubt + <float>0.001)


cdef inline int gather_evidence(const State* state, Evidence* evidence) except -1 nogil:
    cdef size_t node
    evidence.below.assign(state.nodes.size(), 0)
    for node in range(state.nodes.size()):
        if state.nodes[node].parent >= 0:
            evidence.below[state.nodes[node].parent] += doubt_at(state, state.nodes[node].step)
    evidence.length = logf(max(state.length, 1))
    evidence.sentence_doubt = log_doubt(state.doubts.back() / max(state.steps, 1))
    return 0


cdef inline bint is_rated(const Built* built) noexcept nogil:
    """Whether the metric can find the edge wrong. It ignores those into tokens and into punctuation."""
    return built.edge.label > U_LABEL


cdef inline void describe_edge(
    const State* state, const Evidence* evidence, const Built* built, Categories categories, float* features, int count
) noexcept nogil:
    cdef bint is_implicit = built.child < 0, is_remote = built.edge.kind == REMOTE
    cdef int opened = state.nodes[built.parent if is_implicit else built.child].opened
    cdef float own = doubt_at(state, built.step)
    cdef int index
    features[<int>BIAS] = 1
    features[<int>HOLDS_UNIT] = built.child > state.length
    features[<int>IS_REMOTE] = is_remote
    features[<int>IS_IMPLICIT] = is_implicit
    features[<int>IS_REPAIRED] = built.step == REPAIRED
    features[<int>LENGTH] = evidence.length
    features[<int>OWN_DOUBT] = log_doubt(own)
    features[<int>BOUNDARY_DOUBT] = log_doubt(
        doubt_between(state, opened - 1, opened + 3) + doubt_between(state, built.step - 1, built.step + 2)
    )
    features[<int>CHILDREN_DOUBT] = log_doubt(own + (0 if is_implicit else evidence.below[built.child]))
    features[<int>SIBLINGS_DOUBT] = log_doubt(evidence.below[built.parent] - (0 if is_implicit or is_remote else own))
    features[<int>SENTENCE_DOUBT] = evidence.sentence_doubt
    for index in range(count - NAMED_FEATURES):
        features[NAMED_FEATURES + index] = <int>(categories >> index & 1)


cdef inline float weigh(const vector[float]& weights, const float* features) noexcept nogil:
    cdef float total = 0
    cdef size_t index
    for index in range(weights.size()):
        total += weights[index] * features[index]
    return total


cdef inline float logistic(float value) noexcept nogil:
    return 1 / (1 + expf(-value))


cdef inline float rate_graph(
    const State* state,
    const Draft* draft,
    const vector[Label]& labels,
    const Calibration* calibration,
    const Evidence* evidence,
    float* confidences,
) noexcept nogil:
    """Write each edge's confidence, and give the graph's. What the metric cannot find wrong has 1."""
    cdef float features[<int>MOST_FEATURES]
    cdef const Built* built
    cdef float total = 0
    cdef int scored = 0, count = calibration.edge.size()
    cdef size_t index
    for index in range(draft.edges.size()):
        built = &draft.edges[index]
        confidences[index] = 1
        if is_rated(built):
            describe_edge(state, evidence, built, labels[built.edge.label].categories, features, count)
            confidences[index] = logistic(weigh(calibration.edge, features))
            if built.child >= 0:  # F1 leaves out implicit units
                total += weigh(calibration.graph, features)
                scored += 1
    return logistic(total / scored) if scored else 1
