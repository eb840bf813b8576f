from nutgraf.kernels.types cimport *

cdef Byte BRACKET, COMMA, DIGIT, HYPHEN, SPACE, TERMINATOR
cdef Index _CHUNK_CHARS

cdef Character get_character(str string, Index offset)
cdef Flag is_word_character(Character character) noexcept
