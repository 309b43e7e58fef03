# Building ASCII text, for the writers.

from libcpp.string cimport string


cdef inline int add_number(string& text, long long number) except -1:
    """Append the digits of a number that is not negative."""
    if number >= 10:
        add_number(text, number // 10)
    text.push_back(c'0' + number % 10)
    return 0


cdef inline int add_text(string& text, str more) except -1:
    cdef bytes encoded = more.encode()
    text.append(<char*>encoded, len(encoded))
    return 0
