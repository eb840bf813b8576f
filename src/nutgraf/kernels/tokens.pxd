cimport cython

from nutgraf.kernels.types cimport *

cdef UInt64 _HASH_BASE, _BIGRAM_MULTIPLIER, _LOW_32_BITS, _LOW_64_BITS, _SLOT_MULTIPLIER
cdef Byte IN_TOKEN, JOINS_NEXT, JOINS_PREVIOUS, SPACE, UNCLASSIFIED
cdef ByteVector CLASS_BY_CODE_POINT
cdef HashVector HASH_BY_CODE_POINT
cdef Index _MIN_SLOT_COUNT, _PREFETCH_DISTANCE


@cython.final
cdef class HashTable:
    cdef HashMatrix _slots
    cdef Index setdefault(self, UInt64 key, Index value) except -1
    cdef Index get(self, UInt64 key) except -1
    cdef inline Index _get_first_slot(self, UInt64 key) except -1
    cdef inline Index _find_slot(self, UInt64 key) except -1


cdef UInt64 hash_bigram(UInt64 first_hash, UInt64 second_hash) noexcept
