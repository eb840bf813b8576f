# The C types of the aliases in types.py.

from libc.stdint cimport int8_t, uint8_t, uint32_t, uint64_t

ctypedef Py_ssize_t Index
ctypedef int Count
ctypedef uint8_t Byte
ctypedef uint64_t UInt64
ctypedef float Float32
ctypedef bint Flag
ctypedef Py_UCS4 Character

ctypedef uint8_t[::1] BoolVector
ctypedef uint8_t[:, ::1] BoolMatrix
ctypedef uint8_t[::1] ByteVector
ctypedef int8_t[:, ::1] Int8Matrix
ctypedef uint32_t[::1] HashVector
ctypedef uint32_t[:, ::1] HashMatrix
ctypedef Py_ssize_t[::1] IndexVector
ctypedef Py_ssize_t[:, ::1] IndexMatrix
ctypedef float[::1] Float32Vector
ctypedef float[:, ::1] Float32Matrix
ctypedef double[::1] Float64Vector
ctypedef double[:, ::1] Float64Matrix

# A hint to load a cache line. Lookups in the large tables otherwise wait for main memory one after another.
cdef extern from *:
    """
    #ifdef __GNUC__
    #define nutgraf_prefetch(address) __builtin_prefetch(address)
    #else
    #define nutgraf_prefetch(address)
    #endif
    """
    void prefetch "nutgraf_prefetch"(const void *address) noexcept
