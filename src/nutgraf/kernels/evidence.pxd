from libc.math cimport log

from nutgraf.kernels.tokens cimport HashTable
from nutgraf.kernels.types cimport *

cdef HashVector HASH_BY_CODE_POINT
cdef Index _MIN_GRAM_COUNT, _FIRST_SYLLABIC_CODE_POINT, _MAX_WORD_CHARS, _PROXIMITY_TOKENS
cdef Index _PAIR_FEATURE_COUNT, _TERM_FEATURE_COUNT
cdef Index SOFT, STEM, EXACT, COSINE, SUBWORD, BIGRAM, PROXIMITY, POSITION, PREVIOUS, NEXT, EARLIER
cdef Index PARAGRAPH, HEADING, FIRST, DENSITY, ANCHOR
cdef UInt64 _LOW_48_BITS
cdef double _MIN_REPORTED_SIMILARITY
