from libc.math cimport log, log1p

from nutgraf.kernels.tokens cimport HashTable, hash_bigram
from nutgraf.kernels.types cimport *

cdef Index IN_TOKEN, _MAX_TOKEN_COUNT, _MAX_SENTENCE_POSITION, _MAX_SENTENCE_LENGTH, _MAX_TITLE_LENGTH
cdef Float32Vector _SCALED_LOGS
