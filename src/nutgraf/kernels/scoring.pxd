from libc.math cimport log, sqrt

from nutgraf.kernels.network cimport sigmoid
from nutgraf.kernels.tokens cimport HashTable
from nutgraf.kernels.types cimport *

cdef Index AMOUNT_COUNT_COLUMN, CENTRALITY_COLUMN, _MAX_ABSTRACT_SENTENCES
cdef Index ANAPHORA, DEPENDENCE, IMPORTANCE, METHOD, NOISE, POINT, PROBLEM, RESULT, VERDICT
cdef double _AMOUNTS_LOGIT_WEIGHT, _MAX_PROBABILITY, _MIN_DEPENDENCE_PROBABILITY, _TYPICAL_LENGTH
cdef double _MAX_REWARDED_LENGTH, _ROLE_LOGIT_WEIGHT
cdef Index _FREE_DISTANCE, _MAX_DISTANCE
