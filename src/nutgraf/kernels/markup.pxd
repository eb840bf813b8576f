from nutgraf.kernels.types cimport *

cdef Byte _LESS_THAN, _GREATER_THAN, _SLASH, _EXCLAMATION_MARK, _QUESTION_MARK
