from libc.math cimport exp

from nutgraf.kernels.tokens cimport HashTable
from nutgraf.kernels.types cimport *

cdef double sigmoid(double logit) except? -1
cdef Index _MATCH_BIAS_COLUMN, _PREFETCH_DISTANCE
