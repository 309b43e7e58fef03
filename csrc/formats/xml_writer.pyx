"""From a Graph to UCCA XML: ASCII, laid out as ucca writes it."""

from libcpp.string cimport string
from libcpp.unordered_map cimport unordered_map
from libcpp.vector cimport vector

from graph cimport IMPLICIT, LINK, PUNCTUATION, REMOTE, check_edges
from text_buffer cimport add_number, add_text
from xml_scanner cimport fits_xml

from tupa_fast.base.errors import TupaError


cdef int add_escaped(string& text, str value) except -1:
    cdef Py_UCS4 character
    for character in value:
        if character == "&":
            text.append("&amp;")
        elif character == "<":
            text.append("&lt;")
        elif character == ">":
            text.append("&gt;")
        elif character == '"':
            text.append("&quot;")
        elif " " <= character <= "~":
            text.push_back(<char>character)
        elif fits_xml(character):
            add_number(text.append("&#"), character)
            text.append(";")
        else:
            raise TupaError(f"XML cannot hold the character U+{<int>character:04X} of {value[:40]!r}")
    return 0


def escape(str value not None):
    """A string as the ASCII value of an XML attribute."""
    cdef string text
    add_escaped(text, value)
    return text.decode()


cdef int add_remark(string& text, dict remarks, key) except -1:
    """Append the remark that was read for this node or edge, and return whether there was one."""
    remark = remarks.get(key)
    if remark is not None:
        add_text(text, remark)
    return remark is not None


cdef int add_tokens(string& text, sentence, dict remarks) except -1:
    cdef unordered_map[long long, int] seen
    cdef long long position = 0, paragraph
    paragraphs = sentence.paragraphs or [1] * len(sentence.tokens)
    for token, is_punctuation, paragraph in zip(sentence.tokens, sentence.punctuation, paragraphs, strict=True):
        position += 1
        seen[paragraph] += 1
        add_number(text.append('    <node ID="0.'), position)
        text.append('" type="Punctuation">\n' if is_punctuation else '" type="Word">\n')
        if not (remarks and add_remark(text, remarks, f"0.{position}")):
            add_escaped(text.append('      <attributes text="'), token)
            add_number(text.append('" paragraph="'), paragraph)
            add_number(text.append('" paragraph_position="'), seen[paragraph])
            text.append('" />\n')
        text.append("    </node>\n")
    return 0


cdef int add_units(string& text, graph, dict remarks) except -1:
    cdef const int[:, :] edges = graph.edges
    cdef bytes kinds = graph.unit_kinds
    cdef vector[long long] numbers = graph.unit_numbers()
    cdef Py_ssize_t unit, row, length = len(graph.tokens), units = min(len(kinds), <Py_ssize_t>numbers.size())
    cdef vector[string] types, categories, outgoing = vector[string](numbers.size())
    cdef string* lines
    for label in graph.labels:
        types.push_back(string())
        categories.push_back(string())
        add_escaped(types.back(), next(iter(label), ""))
        for category in label:
            add_escaped(categories.back().append('        <category tag="'), category)
            categories.back().append('" />\n')
    check_edges(edges, length, units, types.size())

    for row in range(edges.shape[0]):
        lines = &outgoing[edges[row, 0] - length]
        if edges[row, 1] < length:
            add_number(lines.append('      <edge toID="0.'), edges[row, 1] + 1)
        else:
            add_number(lines.append('      <edge toID="1.'), numbers[edges[row, 1] - length])
        lines.append('" type="').append(types[edges[row, 2]]).append('">\n')
        if not (remarks and add_remark(lines[0], remarks, row)):
            lines.append('        <attributes remote="True" />\n' if edges[row, 3] == REMOTE else "        <attributes />\n")
            lines.append(categories[edges[row, 2]])
        lines.append("      </edge>\n")
    for unit in range(units):
        add_number(text.append('    <node ID="1.'), numbers[unit])
        text.append('" type="PNCT">\n' if kinds[unit] == PUNCTUATION else '" type="LKG">\n' if kinds[unit] == LINK else '" type="FN">\n')
        if not (remarks and add_remark(text, remarks, f"1.{numbers[unit]}")):
            text.append('      <attributes implicit="True" />\n' if kinds[unit] == IMPLICIT else "      <attributes />\n")
        text.append(outgoing[unit]).append("    </node>\n")
    return 0


def write_xml(graph):
    """A graph as a standard UCCA XML document."""
    cdef string text
    cdef dict remarks = {**(graph.sentence.remarks or {}), **(graph.remarks or {})}
    add_escaped(text.append('<root passageID="'), graph.id)
    if not add_remark(text.append('" annotationID="0">\n'), remarks, "root"):
        text.append("  <attributes />\n")
    if not add_remark(text.append('  <layer layerID="0">\n'), remarks, "0"):
        text.append("    <attributes />\n")
    add_tokens(text, graph.sentence, remarks)
    if not add_remark(text.append('  </layer>\n  <layer layerID="1">\n'), remarks, "1"):
        text.append("    <attributes />\n")
    add_units(text, graph, remarks)
    return text.append("  </layer>\n</root>\n").decode()
