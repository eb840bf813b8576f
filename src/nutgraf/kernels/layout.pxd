from nutgraf.kernels.types cimport *

cdef Index _MAX_LABEL_SPACES, _MAX_LABEL_CHARS
