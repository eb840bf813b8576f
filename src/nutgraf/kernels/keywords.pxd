from libc.math cimport log1p

from nutgraf.kernels.tokens cimport HashTable
from nutgraf.kernels.types cimport *

cdef Byte DIGIT, UNSPACED
cdef Index _MAX_KEYWORD_CHARS
cdef double _MIN_KEYWORD_TOPICALITY, _UNKNOWN_WORD_WEIGHT
