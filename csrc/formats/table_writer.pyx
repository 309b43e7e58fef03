"""From rows of values to lines of CSV or TSV that are safe to open in a spreadsheet."""

from cpython.unicode cimport Py_UNICODE_ISSPACE
from libcpp.string cimport string

from text_buffer cimport add_number, add_text

import re

from tupa_fast.base.escaping import printable

cdef object is_plain_number = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?").fullmatch


cdef bint looks_like_formula(str cell) except -1:
    cdef Py_UCS4 character
    for character in cell:
        if not Py_UNICODE_ISSPACE(character):
            return character in "=+-@＝＋－＠" and not is_plain_number(cell)
    return False


cdef int add_cell(string& line, str cell) except -1:
    """Spreadsheets may split at commas and semicolons alike, so either is quoted in any table."""
    cdef Py_UCS4 character
    cdef bint needs_quotes = False, is_plain = True
    for character in cell:
        needs_quotes |= character in ',;"'
        is_plain &= 0x20 <= <int>character < 0x7F or 0xA0 <= <int>character < 0x2028
    if not is_plain:
        cell = printable(cell)
    if looks_like_formula(cell):
        cell = "'" + cell
    if needs_quotes:
        add_text(line.append('"'), cell.replace('"', '""'))
        line.append('"')
    else:
        add_text(line, cell)
    return 0


cdef int add_share(string& line, double share) except -1:
    """Append a number from 0 to 1, with three decimals."""
    if not 0 <= share <= 1:
        raise ValueError("a confidence must be from 0 to 1")
    cdef int digit, thousandths = <int>(1000 * share + 0.5)
    add_number(line, thousandths // 1000)
    line.push_back(c".")
    for digit in (thousandths // 100, thousandths // 10, thousandths):
        add_number(line, digit % 10)
    return 0


def write_rows(rows, str delimiter not None):
    """Exactly one line of UTF-8 for each row. A value is text, a truth value, a count, a confidence or None."""
    cdef string lines, between = delimiter.encode()
    cdef tuple row
    cdef Py_ssize_t column
    for row in rows:
        for column in range(len(row)):
            if column:
                lines.append(between)
            value = row[column]
            if isinstance(value, str):
                add_cell(lines, str(value))
            elif isinstance(value, bool):
                lines.append("TRUE" if value else "FALSE")
            elif isinstance(value, float):
                add_share(lines, value)
            elif value is not None:
                add_number(lines, value)
        lines.push_back(c"\n")
    return <bytes>lines
