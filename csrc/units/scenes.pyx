"""What a graph's units and scenes say, in words and as the rows of tables."""

cimport cython
from libc.math cimport round
from libcpp.algorithm cimport binary_search
from libcpp.vector cimport vector

from graph cimport IMPLICIT
from outline cimport (
    ADVERBIAL, CENTER, ELABORATOR, MARK, PARALLEL, PARTICIPANT, PROCESS, STATE, TIME,
    Branch, Node, Outline, add_tokens, read_confidences, read_outline,
)
from scopes cimport Scopes, add_negations, read_scopes
from wording cimport DISJUNCTION, NEGATION, NEGATIVE_LINK, Token, put_in_order, read_tokens, running_text, unit_text

from tupa_fast.graph.negation import DISJUNCTIONS, NEGATIONS, NEGATIVE_LINKS

SCENE_COLUMNS = (
    "id", "sentence_number", "scene", "parent_scene", "role", "kind", "linker", "participants", "main_relation",
    "adverbials", "time", "predicate", "text", "sentence", "confidence", "graph_confidence",
)
UNIT_COLUMNS = (
    "id", "sentence_number", "unit", "parent", "scene", "category", "remote_parents", "is_implicit", "first_token",
    "last_token", "text", "confidence", "graph_confidence",
)

cdef dict WORD_KINDS = (
    dict.fromkeys(NEGATIONS, <int>NEGATION)
    | dict.fromkeys(NEGATIVE_LINKS, <int>NEGATIVE_LINK)
    | dict.fromkeys(DISJUNCTIONS, <int>DISJUNCTION)
)
# In a table, a gap in a unit is shown, so that "did not leave" has the main relation "did … leave".
cdef str GAP = " … ", SEPARATOR = " | ", UNSAID = "∅"


cdef object rounded(confidence):
    return None if confidence is None else round(1000 * <double>confidence) / 1000


@cython.final
cdef class Reading:
    """One graph, read for its scenes. A unit is given by its place in `Graph.unit_kinds`."""

    cdef Outline outline
    cdef vector[Token] tokens
    cdef Scopes scopes
    cdef str line
    cdef bytes kinds
    cdef list confidences
    cdef object name, labels, numbers, graph_confidence

    def __cinit__(self, graph):
        read_outline(self.outline, graph)
        self.line = read_tokens(self.tokens, graph.sentence, WORD_KINDS)
        read_scopes(self.scopes, self.outline, self.tokens, graph.sentence)
        self.name, self.labels = graph.id, graph.labels
        self.kinds, self.numbers = graph.unit_kinds, graph.unit_numbers()
        self.confidences, self.graph_confidence = read_confidences(graph), graph.confidence
        if len(self.numbers) != len(self.kinds):
            raise ValueError("a graph needs an ID for each unit, or for none")

    cdef Node* node(self, int unit) except NULL:
        """A unit's place in the outline. Callers in Python may give any number, so it is checked."""
        return &self.outline.units.at(unit)

    def text(self, int unit):
        """The tokens that a unit covers, less any stops and commas at the ends."""
        return self.covered_text(unit, " ")

    cdef str covered_text(self, int unit, str gap):
        cdef Node* node = self.node(unit)
        cdef vector[int] positions
        positions.assign(self.outline.tokens.begin() + node.tokens, self.outline.tokens.begin() + node.end_tokens)
        return unit_text(self.line, self.tokens, positions, gap)

    cpdef str scene_text(self, int unit):
        """A scene's words, with those of its remote children and of the negations that govern it."""
        cdef vector[int] positions = self.scene_tokens(unit, True), front, rest
        cdef int position, subject = self.late_subject(unit)
        if subject < 0:
            return running_text(self.line, self.tokens, positions)
        add_tokens(self.outline, subject, front)
        add_negations(self.scopes, self.outline, subject, CENTER, front)
        put_in_order(front)
        for position in positions:
            if not binary_search(front.begin(), front.end(), position):
                rest.push_back(position)
        return f"{running_text(self.line, self.tokens, front)} {running_text(self.line, self.tokens, rest)}"

    cpdef str predicate(self, int unit):
        """The same without the participants."""
        cdef vector[int] positions = self.scene_tokens(unit, False)
        return running_text(self.line, self.tokens, positions)

    cdef vector[int] scene_tokens(self, int unit, bint is_whole) except *:
        cdef Node* node = self.node(unit)
        cdef vector[int] found
        cdef int place
        cdef Branch* branch
        add_negations(self.scopes, self.outline, unit, PARALLEL | CENTER | ELABORATOR, found)
        for place in range(node.tokens, node.end_own_tokens):
            found.push_back(self.outline.tokens[place])
        for place in range(node.branches, node.end_branches):
            branch = &self.outline.branches[place]
            if is_whole or branch.categories != PARTICIPANT and branch.categories != MARK:
                add_tokens(self.outline, branch.child, found)
            if branch.is_remote:  # it may lead to "dog" alone in "no dog"
                add_negations(self.scopes, self.outline, branch.child, CENTER, found)
            else:
                self.add_deeper_remotes(branch.child, unit if is_whole else -1, found)
        return found

    cdef int add_deeper_remotes(self, int top, int scene, vector[int]& found) except -1:
        """Append what the phrases of this scene take from elsewhere, and any negation that is taken below `top`."""
        cdef int rank, unit, place, child
        for rank in range(self.outline.units[top].rank, self.outline.units[top].end_rank):
            unit = self.outline.order[rank]
            for place in range(self.outline.units[unit].branches, self.outline.units[unit].end_branches):
                child = self.outline.branches[place].child
                if not self.outline.branches[place].is_remote:
                    continue
                if scene >= 0 and self.scopes.units[unit].clause == scene or (
                    self.scopes.units[child].token_kinds & NEGATION and not self.is_below(child, top)
                ):
                    add_tokens(self.outline, child, found)
        return 0

    cdef bint is_below(self, int unit, int top) noexcept:
        return self.outline.units[top].rank <= self.outline.units[unit].rank < self.outline.units[top].end_rank

    cdef int late_subject(self, int unit) except -2:
        """The remote participant that is said after a scene but is read before it, or -1.

        That is "Kim" in "Having eaten, Kim left". It is not "cake" in "Buy and eat cake", nor "food" in "good food".
        """
        cdef Node* node = self.node(unit)
        cdef int place, child, home
        if node.main_relation < 0 or self.scopes.units[unit].last_word < 0:
            return -1
        for place in range(node.branches, node.end_branches):
            child = self.outline.branches[place].child
            if not self.outline.branches[place].categories & PARTICIPANT or self.scopes.units[child].last_word < 0:
                continue
            if not self.follows_main_relation(child, unit):
                return -1
            if self.scopes.units[child].first_word > self.scopes.units[unit].last_word:
                home = self.enclosing_clause(child)
                if home >= 0 and not self.scopes.linkers[home].empty() and self.follows_main_relation(child, home):
                    return -1
                return -1 if self.role(unit) == "elaborator" else child
        return -1

    cdef bint follows_main_relation(self, int unit, int scene) noexcept:
        cdef int branch = self.outline.units[scene].main_relation
        return branch >= 0 and (
            self.scopes.units[unit].first_word > self.scopes.units[self.outline.branches[branch].child].first_word
        )

    cdef int enclosing_clause(self, int unit) noexcept:
        cdef int parent = self.outline.units[unit].parent
        return self.scopes.units[parent].clause if parent >= 0 else -1

    cpdef str linker(self, int unit):
        """The words that link a parallel scene to its sisters."""
        cdef vector[int] positions = self.scopes.linkers.at(unit)
        return unit_text(self.line, self.tokens, positions, " ")

    cpdef str role(self, int unit):
        """What a scene is in the sentence. One that heads a phrase, or is one of a group, has the role of that."""
        cdef Node* node = self.node(unit)
        while node.categories & (PARALLEL | CENTER) and not self.scopes.units[node.parent].is_clause:
            node = &self.outline.units[node.parent]
        if node.parent < 0 or node.categories & PARALLEL:
            return "parallel"
        if node.categories & PARTICIPANT:
            return "participant"
        return "elaborator" if node.categories & ELABORATOR else "other"

    cpdef object scene_confidence(self, int unit):
        """The mean confidence of the edge into a scene and of the edges to its parts."""
        cdef Node* node = self.node(unit)
        cdef double total = 0
        cdef int place, count = 0
        if not self.confidences or self.confidences[0] is None:
            return None
        if node.entry >= 0:
            total, count = self.confidences[self.outline.branches[node.entry].row], 1
        for place in range(node.branches, node.end_branches):
            if not self.outline.branches[place].categories & MARK:
                total += <double>self.confidences[self.outline.branches[place].row]
                count += 1
        return total / count if count else None

    def scene_bounds(self):
        """For each scene that has words: its unit, its role, and the positions of its first and its last word."""
        cdef int unit
        return [
            (unit, self.role(unit), self.scopes.units[unit].first_word, self.scopes.units[unit].last_word)
            for unit in self.outline.order
            if self.outline.units[unit].main_relation >= 0 and self.scopes.units[unit].last_word >= 0
        ]

    def token_categories(self):
        """For each token, the category of the unit that holds it, or None."""
        cdef list categories = [None] * <int>self.tokens.size()
        cdef int unit, place
        for unit in self.outline.order:
            for place in range(self.outline.units[unit].tokens, self.outline.units[unit].end_own_tokens):
                categories[self.outline.tokens[place]] = self.category(self.outline.units[unit].entry)
        return categories

    cdef str category(self, int branch):
        if branch < 0:
            return None
        label = self.labels[self.outline.branches[branch].label]
        return label[0] if len(label) == 1 else "+".join(label)

    def scene_rows(self):
        """A row of `SCENE_COLUMNS` for each clause. A sentence gets one of its own if those miss it or a negation."""
        cdef int sentence, unit, start = 0, end, length = self.tokens.size()
        cdef vector[vector[int]] clauses = vector[vector[int]](self.scopes.sentence_of.back() + 1 if length else 1)
        cdef list rows = []
        for unit in self.outline.order:
            if self.scopes.units[unit].is_clause:
                clauses[self.sentence_of(unit)].push_back(unit)
        cdef vector[bint] is_told = self.told_tokens()
        cdef bint has_untold_negation
        for sentence in range(<int>clauses.size()):
            end, has_untold_negation = start, False
            while end < length and self.scopes.sentence_of[end] == sentence:
                has_untold_negation |= self.tokens[end].kind & NEGATION != 0 and not is_told[end]
                end += 1
            text = self.line[self.tokens[start].start : self.tokens[end - 1].end] if length else ""
            if has_untold_negation or clauses[sentence].empty():
                rows.append((
                    self.name, sentence + 1, None, None, "parallel", None, "", "", "", "", "", text, text, text,
                    None, rounded(self.graph_confidence),
                ))
            for unit in clauses[sentence]:
                rows.append(self.scene_row(unit, sentence, text))
            start = end
        return rows

    cdef vector[bint] told_tokens(self) except *:
        """Whether each token is in the text of an outermost clause."""
        cdef vector[bint] is_told = vector[bint](self.tokens.size())
        cdef vector[int] found
        cdef int unit, token
        for unit in self.outline.order:
            if self.scopes.units[unit].is_clause and self.enclosing_clause(unit) < 0:
                found = self.scene_tokens(unit, True)
                for token in found:
                    is_told[token] = True
        return is_told

    cdef tuple scene_row(self, int unit, int sentence, str sentence_text):
        cdef int main = self.outline.units[unit].main_relation
        return (
            self.name,
            sentence + 1,
            self.number(unit),
            self.number(self.enclosing_clause(unit)),
            self.role(unit),
            None if main < 0 else "process" if self.outline.branches[main].categories & PROCESS else "state",
            self.linker(unit),
            self.children_text(unit, PARTICIPANT, self.late_subject(unit)),
            self.children_text(unit, PROCESS | STATE, -1),
            self.children_text(unit, ADVERBIAL, -1),
            self.children_text(unit, TIME, -1),
            self.predicate(unit),
            self.scene_text(unit),
            sentence_text,
            rounded(self.scene_confidence(unit)),
            rounded(self.graph_confidence),
        )

    cdef str children_text(self, int unit, int categories, int first):
        cdef list texts = []
        cdef int place, child
        for place in range(self.outline.units[unit].branches, self.outline.units[unit].end_branches):
            child = self.outline.branches[place].child
            if self.outline.branches[place].categories & categories:
                text = UNSAID if self.kinds[child] == IMPLICIT else self.covered_text(child, GAP)
                texts.insert(0 if child == first else len(texts), text)
        return SEPARATOR.join(texts)

    def unit_rows(self):
        """A row of `UNIT_COLUMNS` for each unit."""
        cdef list rows = []
        cdef dict remote_parents = self.remote_parents()
        cdef vector[int] positions
        cdef int unit
        cdef Node* node
        graph_confidence = rounded(self.graph_confidence)
        for unit in self.outline.order:
            node = &self.outline.units[unit]
            positions.clear()
            add_tokens(self.outline, unit, positions)
            text = unit_text(self.line, self.tokens, positions, GAP)
            rows.append((
                self.name,
                self.sentence_of(unit) + 1,
                self.number(unit),
                self.number(node.parent),
                self.number(self.enclosing_clause(unit)),
                self.category(node.entry),
                SEPARATOR.join(remote_parents[unit]) if unit in remote_parents else "",
                self.kinds[unit] == IMPLICIT,
                None if positions.empty() else positions.front(),
                None if positions.empty() else positions.back(),
                text,
                None if node.entry < 0 else rounded(self.confidences[self.outline.branches[node.entry].row]),
                graph_confidence,
            ))
        return rows

    cdef dict remote_parents(self):
        cdef dict found = {}
        cdef int unit, place
        for unit in self.outline.order:
            for place in range(self.outline.units[unit].branches, self.outline.units[unit].end_branches):
                if self.outline.branches[place].is_remote:
                    mention = f"{self.category(place)} in {self.number(unit)}"
                    found.setdefault(self.outline.branches[place].child, []).append(mention)
        return found

    cdef object number(self, int unit):
        return None if unit < 0 else self.numbers[unit]

    cdef int sentence_of(self, int unit) noexcept:
        """The sentence in which a unit starts. One without tokens is where its parent is."""
        cdef int token
        while unit >= 0:
            token = self.scopes.units[unit].first_word
            if token == <int>self.tokens.size():
                token = self.outline.units[unit].first_token
            if token < <int>self.tokens.size():
                return self.scopes.sentence_of[token]
            unit = self.outline.units[unit].parent
        return 0
