from libc.math cimport expf, sqrt

from nutgraf.kernels.tokens cimport HashTable, hash_bigram
from nutgraf.kernels.types cimport *

cdef Byte UPPER
cdef Index _KEYS_PER_TOKEN, _PREFETCH_DISTANCE
cdef UInt64 _CAPITAL_HASH
