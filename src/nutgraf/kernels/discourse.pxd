from libc.math cimport exp

from nutgraf.kernels.network cimport sigmoid
from nutgraf.kernels.types cimport *

cdef Index NOISE, POINT, IMPORTANCE, LABEL_COUNT
cdef Index POINT_GATE, IMPORTANCE_GATE, PAIR_BIAS, _PREFETCH_DISTANCE
