# A scanner for plain XML: ASCII, with nothing but elements, double-quoted attributes and white
# space. That is what ucca and we write. It accepts only well-formed documents, and xml.py has
# expat judge the rest and rewrite them in this form.

from libc.string cimport memcmp, strlen
from libcpp.vector cimport vector

cdef enum:
    MOST_ATTRIBUTES = 16  # past that, looking for a repeated name is left to expat

cdef struct Text:
    const char* start
    int size

cdef struct Attribute:
    Text name, value  # the value still has its references

cdef struct Element:
    Text tag
    int first_attribute, attributes
    int parent, end  # its descendants lie between it and `end`, which is also its next sibling

cdef struct Document:
    vector[Element] elements
    vector[Attribute] attributes


cdef inline bint same(Text left, Text right) noexcept nogil:
    return left.size == right.size and memcmp(left.start, right.start, left.size) == 0


cdef inline bint equals(Text text, const char* literal) noexcept nogil:
    return same(text, Text(literal, strlen(literal)))


cdef inline bint is_digit(char letter) noexcept nogil:
    return c'0' <= letter <= c'9'


cdef inline const char* skip_space(const char* at) noexcept nogil:
    while at[0] in b" \n\r\t":
        at += 1
    return at


cdef inline Text name_at(const char* at, bint vouched) noexcept nogil:
    cdef int size = 0
    while (
        c'a' <= (at[size] | 32) <= c'z'
        or at[size] in b"_:"
        or (size and (is_digit(at[size]) or at[size] in b".-"))
        or (vouched and <unsigned char>at[size] > 127)
    ):
        size += 1
    return Text(at, size)


cdef inline int reference_at(const char* at, Py_UCS4* character) noexcept nogil:
    """The length of the reference that starts with this ampersand, or 0 if it is no plain one."""
    cdef Text name = name_at(at + 1, False)
    cdef int size = 2, code = 0
    if at[1] == c'#':
        while size < 9 and is_digit(at[size]):
            code = 10 * code + at[size] - c'0'
            size += 1
    else:
        size = 1 + name.size
        code = (
            c'&' if equals(name, "amp") else c'<' if equals(name, "lt") else c'>' if equals(name, "gt")
            else c'"' if equals(name, "quot") else 0
        )
    character[0] = code
    return size + 1 if at[size] == c';' and fits_xml(code) else 0


cdef inline bint fits_xml(int code) noexcept nogil:
    return 0x20 <= code < 0xD800 or code in (9, 10, 13) or 0xE000 <= code < 0xFFFE or 0x10000 <= code < 0x110000


cdef inline const char* scan_attribute(Document* document, const char* at, bint vouched) except? NULL nogil:
    """Add an attribute to the last element. Return where it ends, or NULL if it is not plain XML."""
    cdef Element* element = &document.elements.back()
    cdef Text name = name_at(at, vouched)
    cdef const char* value = at + name.size + 2
    cdef Py_UCS4 character
    cdef int index, size
    if not name.size or at[name.size] != c'=' or at[name.size + 1] != c'"':
        return NULL
    at = value
    while at[0] != c'"':
        size = reference_at(at, &character) if at[0] == c'&' else c' ' <= at[0] <= c'~' and at[0] != c'<'
        if not size:
            return NULL
        at += size
    for index in range(0 if vouched else element.attributes):
        if index == MOST_ATTRIBUTES or same(name, document.attributes[element.first_attribute + index].name):
            return NULL
    document.attributes.push_back(Attribute(name, Text(value, at - value)))
    element.attributes += 1
    return at + 1


cdef inline int scan(Document* document, const char* at, const char* end, bint vouched) except -1 nogil:
    """Whether the text, which a NUL must follow, is plain XML. `vouched` says that expat has passed it."""
    cdef int unclosed = -1
    cdef const char* after
    cdef Text tag
    while True:
        at = skip_space(at)
        if unclosed < 0 and not document.elements.empty():
            return at == end
        if at[0] != c'<':
            return False
        if at[1] == c'/':
            tag = name_at(at + 2, vouched)
            at = skip_space(tag.start + tag.size)
            if unclosed < 0 or not same(tag, document.elements[unclosed].tag):
                return False
        else:
            tag = name_at(at + 1, vouched)
            if not tag.size:
                return False
            document.elements.push_back(Element(tag, document.attributes.size(), 0, unclosed, 0))
            unclosed = document.elements.size() - 1
            after = tag.start + tag.size
            at = skip_space(after)
            while at[0] not in b"/>":
                after = scan_attribute(document, at, vouched) if at > after else NULL
                if not after:
                    return False
                at = skip_space(after)
            at += 1
            if at[-1] == c'>':
                continue
        if at[0] != c'>':
            return False
        at += 1
        document.elements[unclosed].end = document.elements.size()
        unclosed = document.elements[unclosed].parent
