"""From UCCA XML to the parts of a Sentence or a Graph."""

cimport cython
from cpython.unicode cimport PyUnicode_4BYTE_KIND, PyUnicode_FromKindAndData
from cython.operator cimport dereference
from libc.string cimport memchr
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from graph cimport IMPLICIT, LINK, LINKAGE, ORDINARY, PRIMARY, PUNCTUATION, REMOTE
from xml_scanner cimport Attribute, Document, Element, Text, equals, is_digit, reference_at, scan

import numpy as np

from tupa_fast.base.errors import TupaError
from tupa_fast.base.limits import MAX_XML_DEPTH

ctypedef pair[int, int] Numbered  # the number in a node's ID, and its element


cdef str decoded(Text text):
    """An attribute's value, with its character references resolved."""
    cdef vector[Py_UCS4] characters
    cdef Py_UCS4 character
    cdef int at = 0
    if not text.size or not memchr(text.start, c'&', text.size):
        return text.start[: text.size].decode() if text.size else ""
    while at < text.size:
        character = <unsigned char>text.start[at]
        at += reference_at(text.start + at, &character) if character == "&" else 1
        characters.push_back(character)
    return PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, characters.data(), characters.size())


cdef bint is_structure(Text tag) noexcept:
    return equals(tag, "node") or equals(tag, "edge") or equals(tag, "layer")


cdef bint is_in_graph(Text name) noexcept:
    return (
        equals(name, "text") or equals(name, "paragraph") or equals(name, "paragraph_position")
        or equals(name, "remote") or equals(name, "implicit")
    )


@cython.final
cdef class Reader:
    """Reads one UCCA XML document in plain form. `vouched` says that expat has found it well-formed.

    Elements are known by their number in document order: 0 is the root, and -1 is no element.
    """

    cdef bytes source
    cdef Document document
    cdef vector[Numbered] tokens
    cdef unordered_map[string, int] label_numbers
    cdef readonly bint is_plain

    def __cinit__(self, bytes source not None, bint vouched):
        cdef const char* start = source
        self.source = source
        self.is_plain = len(source) < 2**31 and scan(&self.document, start, start + len(source), vouched)

    def sentence(self):
        """The ID, tokens, punctuation flags, paragraphs and remarks. The annotation is not looked at."""
        cdef Numbered token
        cdef int attributes
        cdef Text text, kind, paragraph
        cdef string punctuation
        if not (self.is_plain and equals(self.document.elements[0].tag, "root") and self.layers("0").size()):
            raise TupaError("not standard UCCA XML, which has a <root> with a layer of tokens")
        self.tokens = self.nodes("0")
        tokens, paragraphs, remarks = [], [], {}
        for token in self.tokens:
            attributes = self.find(token.second, "attributes")
            text, kind = self.get(attributes, "text"), self.get(token.second, "type")
            if not text.start or not (equals(kind, "Word") or equals(kind, "Punctuation")):
                raise TupaError(f"token {self.id(token.second)} needs a text, and the type Word or Punctuation")
            tokens.append(decoded(text))
            paragraph = self.get(attributes, "paragraph")
            paragraphs.append(self.integer(paragraph, token.second) if paragraph.start else 1)
            punctuation.push_back(equals(kind, "Punctuation"))
            if self.has_remark(token.second):
                remarks[f"0.{len(tokens)}"] = self.remark(token.second, 3)
        return decoded(self.required(0, "passageID")), tokens, <bytes>punctuation, paragraphs, remarks

    def graph(self):
        """The edges, unit kinds, labels, unit numbers and remarks. Call `sentence` first."""
        cdef vector[Numbered] units
        cdef unordered_map[string, int] numbers
        cdef vector[int] rows
        cdef string kinds
        cdef Numbered node
        cdef Text name
        cdef int layer, edge, kind, count = 0
        if not self.is_plain:
            raise ValueError("the document has not been read")
        self.label_numbers.clear()
        units = self.nodes("1")
        if units.size() and units[0].first != 1:
            raise TupaError("the root unit, 1.1, is missing")
        numbers.reserve(self.tokens.size() + units.size())
        for node in self.tokens:
            name = self.get(node.second, "ID")
            numbers[string(name.start, name.size)] = count
            count += 1
        for node in units:
            name = self.get(node.second, "ID")
            numbers[string(name.start, name.size)] = count
            count += 1
        labels, unit_numbers, remarks = [], [], {}
        if self.has_remark(0):
            remarks["root"] = self.remark(0, 1)
        for layer in self.children(0, "layer"):
            if self.has_remark(layer):
                remarks[decoded(self.get(layer, "layerID"))] = self.remark(layer, 2)

        for node in units:
            kind = self.unit_kind(node.second)
            if self.has_remark(node.second):
                remarks[f"1.{node.first}"] = self.remark(node.second, 3)
            for edge in self.children(node.second, "edge"):
                name = self.required(edge, "toID")
                target = numbers.find(string(name.start, name.size))
                if target == numbers.end():
                    raise TupaError(f"unit {self.id(node.second)} has an edge to {decoded(name)}, which does not exist")
                if self.has_remark(edge):
                    remarks[rows.size() // 4] = self.remark(edge, 4)
                rows.push_back(self.tokens.size() + kinds.size())
                rows.push_back(dereference(target).second)
                rows.push_back(self.label_number(edge, labels))
                rows.push_back(LINKAGE if kind == LINK else REMOTE if self.has_flag(edge, "remote") else PRIMARY)
            kinds.push_back(IMPLICIT if self.has_flag(node.second, "implicit") else kind)
            unit_numbers.append(node.first)
        edges = np.frombuffer(bytearray((<char*>rows.data())[: rows.size() * sizeof(int)]), np.int32).reshape(-1, 4)
        return edges, <bytes>kinds or bytes([ORDINARY]), tuple(labels), unit_numbers or [1], remarks

    cdef int unit_kind(self, int node) except -1:
        cdef Text kind = self.get(node, "type")
        if not (equals(kind, "FN") or equals(kind, "PNCT") or equals(kind, "LKG")):
            raise TupaError(f"unit {self.id(node)} needs the type FN, PNCT or LKG")
        return ORDINARY if equals(kind, "FN") else PUNCTUATION if equals(kind, "PNCT") else LINK

    cdef int label_number(self, int edge, list labels) except -1:
        """The index in `labels` of an edge's label, which is decoded and added the first time that it is met."""
        cdef string written
        cdef Text tag
        cdef int child = edge + 1
        while child < self.document.elements[edge].end:
            if equals(self.document.elements[child].tag, "category"):
                tag = self.required(child, "tag")
                written.append(tag.start, tag.size).push_back(c'<')  # a separator that no value can hold
            child = self.document.elements[child].end
        if written.empty():
            tag = self.required(edge, "type")
            written.append(tag.start, tag.size).push_back(c'<')
        if not self.label_numbers.count(written):
            self.label_numbers[written] = len(labels)
            labels.append(tuple([decoded(Text(part, len(part))) for part in (<bytes>written).split(b"<")[:-1]]))
        return self.label_numbers[written]

    cdef vector[int] layers(self, const char* name):
        cdef vector[int] found
        for layer in self.children(0, "layer"):
            if equals(self.get(layer, "layerID"), name):
                found.push_back(layer)
        return found

    cdef vector[Numbered] nodes(self, const char* layer_name):
        """A layer's nodes, in the order of the numbers in their IDs."""
        cdef vector[Numbered] found
        cdef Text name
        cdef size_t index
        for layer in self.layers(layer_name):
            for node in self.children(layer, "node"):
                name = self.required(node, "ID")
                if name.size >= 2 and name.start[0] == layer_name[0] and name.start[1] == c'.':
                    name = Text(name.start + 2, name.size - 2)
                found.push_back(Numbered(self.integer(name, node), node))
        sort(found.begin(), found.end())
        for index in range(1, found.size()):
            if found[index].first == found[index - 1].first:
                raise TupaError(f"two nodes of layer {layer_name.decode()} have the same ID")
        return found

    cdef vector[int] children(self, int element, const char* tag):
        """The child elements that have the tag, or all of them if it is NULL."""
        cdef vector[int] found
        cdef int child = element + 1
        while child < self.document.elements[element].end:
            if not tag or equals(self.document.elements[child].tag, tag):
                found.push_back(child)
            child = self.document.elements[child].end
        return found

    cdef inline int find(self, int element, const char* tag) noexcept:
        cdef int child = element + 1
        while child < self.document.elements[element].end:
            if equals(self.document.elements[child].tag, tag):
                return child
            child = self.document.elements[child].end
        return -1

    cdef inline Text get(self, int element, const char* name) noexcept:
        """An attribute's value, which starts at NULL if there is none."""
        cdef int index, first = self.document.elements[element].first_attribute if element >= 0 else 0
        for index in range(first, first + self.document.elements[element].attributes if element >= 0 else 0):
            if equals(self.document.attributes[index].name, name):
                return self.document.attributes[index].value
        return Text(NULL, 0)

    cdef Text required(self, int element, const char* name):
        cdef Text value = self.get(element, name)
        if not value.size:
            raise TupaError(f"a <{decoded(self.document.elements[element].tag)}> lacks its {name.decode()}")
        return value

    cdef bint has_flag(self, int element, const char* name) noexcept:
        return equals(self.get(self.find(element, "attributes"), name), "True")

    cdef str id(self, int node):
        return decoded(self.get(node, "ID"))

    cdef int integer(self, Text text, int node) except -1:
        cdef int at = 0, value = 0
        while at < min(text.size, 9) and is_digit(text.start[at]):
            value = 10 * value + text.start[at] - c'0'
            at += 1
        if not 0 < at == text.size:
            raise TupaError(f"node {self.id(node)}: expected a number, found {decoded(text)[:20]!r}")
        return value

    cdef bint has_remark(self, int element) noexcept:
        """Whether the element has attributes or children that a Graph's arrays cannot hold."""
        cdef const Element* child
        cdef int index, number = element + 1
        while number < self.document.elements[element].end:
            child = &self.document.elements[number]
            if equals(child.tag, "attributes"):
                for index in range(child.first_attribute, child.first_attribute + child.attributes):
                    if not is_in_graph(self.document.attributes[index].name):
                        return True
            elif not (is_structure(child.tag) or (equals(child.tag, "category") and child.attributes == 1 and child.end == number + 1)):
                return True
            number = child.end
        return False

    cdef str remark(self, int element, int indent):
        """The element's children other than layers, nodes and edges, as lines of XML for the writer."""
        cdef string text
        if self.find(element, "attributes") < 0:
            text.append(2 * indent, c' ').append("<attributes />\n")
        text.reserve(256)
        for child in self.children(element, NULL):
            if not is_structure(self.document.elements[child].tag):
                self.render(text, child, indent, MAX_XML_DEPTH)
        return text.decode()

    cdef int render(self, string& text, int number, int indent, int levels_left) except -1:
        cdef const Element* element = &self.document.elements[number]
        cdef Attribute attribute
        cdef int index
        if not levels_left:
            raise TupaError(f"elements are nested more deeply than the limit of {MAX_XML_DEPTH}")
        text.append(2 * indent, c' ').append("<").append(element.tag.start, element.tag.size)
        for index in range(element.first_attribute, element.first_attribute + element.attributes):
            attribute = self.document.attributes[index]
            text.append(" ").append(attribute.name.start, attribute.name.size).append('="')
            text.append(attribute.value.start, attribute.value.size).append('"')
        if element.end == number + 1:
            text.append(" />\n")
            return 0
        text.append(">\n")
        for child in self.children(number, NULL):
            self.render(text, child, indent + 1, levels_left - 1)
        text.append(2 * indent, c' ').append("</").append(element.tag.start, element.tag.size).append(">\n")
        return 0
