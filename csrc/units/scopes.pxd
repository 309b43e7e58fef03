# What bears on a scene from outside it: its sentence, its linker, and the negations that govern it.
#
# A "clause" is a scene, or a parallel scene whose main relation is unsaid and was given no implicit unit.

from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

from outline cimport (
    ADVERBIAL, CENTER, CONNECTOR, ELABORATOR, FUNCTION, GROUND, LINKER, MARK, PARALLEL, PARTICIPANT, RELATOR,
    Node, Outline, add_tokens,
)
from wording cimport DISJUNCTION, NEGATION, NEGATIVE_LINK, SENTENCE_END, WORD, Token, put_in_order

ctypedef pair[int, int] Member  # a token, and the child that covers it


cdef struct Scope:
    bint is_clause
    bint has_clause  # it is one, or one lies below it
    int clause  # the nearest one at or above it, or -1
    int token_kinds  # of all the tokens that it covers
    int child_categories
    int first_word, last_word  # the sentence's length and -1 if it has none


cdef struct Scopes:
    vector[Scope] units
    vector[int] sentence_of  # for each token, from 0
    vector[vector[int]] linkers  # for each unit, the tokens that link it to its sisters
    vector[vector[int]] negations  # for each unit, the tokens of its sisters that negate it


cdef inline int read_scopes(Scopes& scopes, Outline& outline, vector[Token]& tokens, sentence) except -1:
    """Fill empty scopes."""
    cdef int unit
    describe_units(scopes, outline, tokens)
    number_sentences(scopes, outline, tokens, sentence)
    scopes.linkers.resize(outline.units.size())
    scopes.negations.resize(outline.units.size())
    for unit in outline.order:
        if scopes.units[unit].child_categories & PARALLEL or (
            not scopes.units[unit].is_clause and scopes.units[unit].token_kinds & (NEGATION | NEGATIVE_LINK)
        ):
            share_out(scopes, outline, tokens, unit)
    return 0


cdef inline int describe_units(Scopes& scopes, Outline& outline, vector[Token]& tokens) except -1:
    cdef int rank, unit, place, token
    cdef Node* node
    cdef Scope* scope
    cdef Scope* above
    scopes.units.assign(outline.units.size(), Scope(False, False, -1, 0, 0, tokens.size(), -1))
    for rank in reversed(range(<int>outline.order.size())):
        node, scope = &outline.units[outline.order[rank]], &scopes.units[outline.order[rank]]
        scope.is_clause = node.main_relation >= 0 or node.categories & ~scope.child_categories & PARALLEL != 0
        scope.has_clause |= scope.is_clause
        for place in range(node.tokens, node.end_own_tokens):
            token = outline.tokens[place]
            scope.token_kinds |= tokens[token].kind
            if tokens[token].kind & WORD:
                scope.first_word, scope.last_word = min(scope.first_word, token), max(scope.last_word, token)
        if node.parent >= 0:
            above = &scopes.units[node.parent]
            above.has_clause |= scope.has_clause
            above.token_kinds |= scope.token_kinds
            above.child_categories |= node.categories
            above.first_word = min(above.first_word, scope.first_word)
            above.last_word = max(above.last_word, scope.last_word)
    for unit in outline.order:
        if scopes.units[unit].is_clause:
            scopes.units[unit].clause = unit
        elif outline.units[unit].parent >= 0:
            scopes.units[unit].clause = scopes.units[outline.units[unit].parent].clause
    return 0


cdef inline int number_sentences(
    Scopes& scopes, Outline& outline, vector[Token]& tokens, sentence
) except -1:
    """No sentence starts inside a clause, so quoted speech stays with the one who says it."""
    cdef int unit, token, number = 0, open_clauses = 0, length = tokens.size()
    cdef vector[bint] is_start = vector[bint](length)
    cdef vector[int] opened = vector[int](length + 1)
    if sentence.breaks is None:
        guess_starts(is_start, tokens, sentence.paragraphs)
    else:
        for token in sentence.breaks:
            if 0 < token < length:
                is_start[token] = True
    for unit in outline.order:
        if scopes.units[unit].is_clause and scopes.units[unit].last_word >= 0:
            opened[scopes.units[unit].first_word + 1] += 1
            opened[scopes.units[unit].last_word + 1] -= 1
    for token in range(length):
        open_clauses += opened[token]
        number += is_start[token] and not open_clauses
        scopes.sentence_of.push_back(number)
    return 0


cdef inline int guess_starts(vector[bint]& is_start, vector[Token]& tokens, paragraphs) except -1:
    """Files don't say where sentences start. One does with a paragraph, and after a stop and the marks joined to it."""
    cdef int token, start = -1
    cdef bint has_word = False
    if paragraphs and len(paragraphs) != <Py_ssize_t>tokens.size():
        raise ValueError("a sentence needs a paragraph for each token, or for none")
    for token in range(<int>tokens.size()):
        if token and paragraphs and paragraphs[token] != paragraphs[token - 1]:
            is_start[token], start, has_word = True, -1, False
        if tokens[token].kind & WORD:
            if start >= 0:
                is_start[start] = True
            start, has_word = -1, True
        elif has_word and (
            tokens[token].kind & SENTENCE_END or (token == start and tokens[token].start == tokens[token - 1].end)
        ):
            start = token + 1
    return 0


cdef inline int share_out(Scopes& scopes, Outline& outline, vector[Token]& tokens, int unit) except -1:
    """Give the linkers and the negations among a unit's children to the sisters that they bear on.

    Those are the parallel scenes, or else the centers and elaborators of a phrase. This goes word by word,
    since the halves of "neither ... nor" may be one unit.
    """
    cdef bint is_group = scopes.units[unit].child_categories & PARALLEL != 0
    cdef vector[Member] members = members_of(scopes, outline, tokens, unit, is_group), waiting
    cdef vector[int] lasting  # negations that govern all later sisters in the sentence
    cdef vector[int] listed  # a head, and the verbs that follow it with no linker
    cdef int place, child, previous = -1
    cdef bint is_first = True
    for place in range(<int>members.size()):
        child = members[place].second
        if not is_head(scopes, outline, child, is_group):
            waiting.push_back(members[place])
        elif child != previous or not waiting.empty():
            if is_first and not scopes.units[unit].is_clause:
                scopes.linkers[child] = scopes.linkers[unit]
            extend_list(scopes, outline, tokens, waiting, listed, child)
            hand_over(scopes, outline, tokens, waiting, lasting, child, previous)
            previous, is_first = child, False
        if place + 1 == <int>members.size() or (
            scopes.sentence_of[members[place].first] != scopes.sentence_of[members[place + 1].first]
        ):
            if is_group and previous >= 0:  # as "though" at the end of a sentence
                hand_over(scopes, outline, tokens, waiting, lasting, previous, -1)
            waiting.clear()
            lasting.clear()
            listed.clear()
            previous = -1
    return 0


cdef inline vector[Member] members_of(
    Scopes& scopes, Outline& outline, vector[Token]& tokens, int unit, bint is_group
) except *:
    """In order, the words of the children that take part: the heads, the linkers and connectors, and the negations."""
    cdef vector[Member] members
    cdef int branch, place, child, token
    cdef bint heads
    for branch in range(outline.units[unit].branches, outline.units[unit].end_branches):
        child = outline.branches[branch].child
        if outline.branches[branch].is_remote or outline.units[child].categories & MARK:
            continue
        heads = is_head(scopes, outline, child, is_group)
        if heads or outline.units[child].categories & (LINKER | CONNECTOR) or negates(scopes, outline, child):
            for place in range(outline.units[child].tokens, outline.units[child].end_tokens):
                token = outline.tokens[place]
                if tokens[token].kind & WORD or not heads:
                    members.push_back(Member(token, child))
    sort(members.begin(), members.end())
    return members


cdef inline bint is_head(Scopes& scopes, Outline& outline, int unit, bint in_group) noexcept:
    if in_group:
        return outline.units[unit].categories & PARALLEL != 0
    return outline.units[unit].categories & (CENTER | ELABORATOR) != 0 and not negates(scopes, outline, unit)


cdef inline int negative_kinds(Node& node) noexcept:
    return NEGATION | NEGATIVE_LINK if node.categories & (LINKER | CONNECTOR | RELATOR) else NEGATION


cdef inline bint negates(Scopes& scopes, Outline& outline, int unit) noexcept:
    """Whether a unit negates its sisters. A scene keeps its negation to itself, and so does one of joined centers."""
    cdef Node* node = &outline.units[unit]
    if scopes.units[unit].has_clause or not scopes.units[unit].token_kinds & negative_kinds(node[0]):
        return False
    return not (node.categories & CENTER and scopes.units[node.parent].child_categories & CONNECTOR)


cdef inline int hand_over(
    Scopes& scopes,
    Outline& outline,
    vector[Token]& tokens,
    vector[Member]& waiting,
    vector[int]& lasting,
    int head,
    int previous,
) except -1:
    """Give a head the words that wait before it, and empty that list."""
    cdef int start = 0, end, place, kinds, categories
    cdef vector[int]* negations = &scopes.negations[head]
    while start < <int>waiting.size():
        end, kinds, categories = start, 0, outline.units[waiting[start].second].categories
        while end < <int>waiting.size() and waiting[end].second == waiting[start].second:
            kinds |= tokens[waiting[end].first].kind
            end += 1
        for place in range(start, end):
            if categories & LINKER:
                scopes.linkers[head].push_back(waiting[place].first)
            if not kinds & negative_kinds(outline.units[waiting[start].second]):
                continue
            if categories & (LINKER | CONNECTOR | GROUND):
                negations.push_back(waiting[place].first)
            else:
                lasting.push_back(waiting[place].first)
        if kinds & DISJUNCTION and previous >= 0 and previous != head:  # as in "without paying or asking"
            negations.insert(negations.end(), scopes.negations[previous].begin(), scopes.negations[previous].end())
            # A comma before "or" starts a new clause. The previous head's words come earlier, so there is a token.
            if tokens[waiting[start].first - 1].kind & WORD and continues_the_verb(scopes, outline, head):
                add_leading_negations(scopes, outline, previous, negations[0])
        start = end
    negations.insert(negations.end(), lasting.begin(), lasting.end())
    put_in_order(negations[0])
    waiting.clear()
    return 0


cdef inline int extend_list(
    Scopes& scopes, Outline& outline, vector[Token]& tokens, vector[Member]& waiting, vector[int]& listed, int head
) except -1:
    """Add a head to a list such as "never smoked, drank, or gambled", or start a new one with it.

    Only "or" shows that the first verb's negation governs them all, so it is shared out when that comes.
    """
    cdef Member member
    cdef bint follows_or = False
    for member in waiting:
        follows_or |= tokens[member.first].kind & DISJUNCTION != 0
    if not listed.empty() and head != listed.front() and continues_the_verb(scopes, outline, head):
        listed.push_back(head)
        if waiting.empty():
            return 0
        if follows_or and listed.size() > 2:
            share_first_negations(scopes, outline, listed)
    listed.assign(1, head)
    return 0


cdef inline int share_first_negations(Scopes& scopes, Outline& outline, vector[int]& listed) except -1:
    cdef vector[int] shared = scopes.negations[listed.front()]
    cdef vector[int]* negations
    cdef size_t place
    add_leading_negations(scopes, outline, listed.front(), shared)
    for place in range(1, listed.size()):
        negations = &scopes.negations[listed[place]]
        negations.insert(negations.end(), shared.begin(), shared.end())
        put_in_order(negations[0])
    return 0


cdef inline bint continues_the_verb(Scopes& scopes, Outline& outline, int scene) noexcept:
    """Whether a scene starts with no subject or auxiliary of its own, and has no negation, as "drink" after "or"."""
    cdef int branch, child, unit, rank
    if outline.units[scene].main_relation < 0:
        return False
    for branch in range(outline.units[scene].branches, outline.units[scene].end_branches):
        child = outline.branches[branch].child
        if scopes.units[child].token_kinds & NEGATION and not scopes.units[child].has_clause:
            return False
    for rank in range(outline.units[scene].rank + 1, outline.units[scene].end_rank):
        unit = outline.order[rank]
        if scopes.units[unit].first_word == scopes.units[scene].first_word:
            if outline.units[unit].categories & (PARTICIPANT | FUNCTION):
                return False
    return True


cdef inline int add_leading_negations(Scopes& scopes, Outline& outline, int scene, vector[int]& found) except -1:
    """Append a scene's negating children if all come before its verb: "not eat or drink", but not "kam nicht oder".

    The adverbials between them and the verb go along, since "not stop talking or eating" does not say "not eating".
    """
    cdef int branch, child, main = outline.units[scene].main_relation
    cdef size_t before = found.size()
    cdef bint is_late
    if main < 0:
        return 0
    for branch in range(outline.units[scene].branches, outline.units[scene].end_branches):
        child = outline.branches[branch].child
        if branch == main or scopes.units[child].has_clause:
            continue
        is_late = scopes.units[child].first_word > scopes.units[outline.branches[main].child].last_word
        if scopes.units[child].token_kinds & NEGATION:
            if is_late:
                found.resize(before)
                break
            add_tokens(outline, child, found)
        elif found.size() > before and outline.branches[branch].categories & ADVERBIAL and not is_late:
            add_tokens(outline, child, found)
    return 0


cdef inline int add_negations(
    Scopes& scopes, Outline& outline, int unit, int passable, vector[int]& found
) except -1:
    """Append the negations of a unit, and of the phrases and groups that it reaches by edges of these categories.

    Only one elaborator is passed: "no" governs "good" in "no good food", but not in "no friend of good food".
    """
    cdef int token
    while outline.units[unit].categories & passable and not scopes.units[outline.units[unit].parent].is_clause:
        for token in scopes.negations[unit]:
            found.push_back(token)
        passable &= ~(outline.units[unit].categories & ELABORATOR)
        unit = outline.units[unit].parent
    return 0
