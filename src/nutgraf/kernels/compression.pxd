from libc.math cimport exp, log

from nutgraf.kernels.types cimport *

cdef Float32 _MAX_LOGIT, _TANH_LIMIT
