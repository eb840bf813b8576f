from libc.math cimport exp, log1p, sqrt

from nutgraf.kernels.tokens cimport HashTable
from nutgraf.kernels.types cimport *

cdef double _UNRELATED_SIMILARITY, _SYNONYM_SIMILARITY, _MIN_DEMONYM_SIMILARITY, _MAX_SEMANTIC_STRENGTH
cdef double _IDF_DECAY_RATE, _FULL_STRENGTH_TOPICALITY, _LENGTH_EXPONENT, _CONTEXT_RELEVANCE_EXPONENT, _EPSILON
cdef Index _CONTEXT_RADIUS_DECAY_LENGTHS
cdef Float64Vector _RELEVANCE_WEIGHTS
cdef IndexVector _CONTEXT_DECAY_SENTENCES
