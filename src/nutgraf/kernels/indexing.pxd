from libc.math cimport log, sqrt

from nutgraf.kernels.tokens cimport hash_bigram
from nutgraf.kernels.types cimport *

cdef Byte DIGIT, IN_TOKEN, QUOTE, UNSPACED, UPPER
cdef Byte NAME, NUMBER, DATE, ANAPHOR, PERSONAL
cdef Index _MAX_TITLE_TOKENS, _MAX_SYMBOL_PREFIX_CHARS, _MAX_ANAPHOR_INDEX, _LEAD_SENTENCE_COUNT
