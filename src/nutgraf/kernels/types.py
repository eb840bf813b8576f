"""The types of the kernels' variables, for the type checker. `types.pxd` has the C type of each alias.

A vector has one dimension and a matrix has two. Both must be writable and C-contiguous, with the dtype given
in the alias's comment.
"""

from nutgraf.utils.arrays import Bools, Floats, Ints

type Index = int
type Count = int  # below 2 ** 31
type Byte = int
type UInt64 = int
type Float32 = float
type Flag = bool
type Character = str

type BoolVector = Bools
type BoolMatrix = Bools
type ByteVector = Ints  # np.uint8
type Int8Matrix = Ints  # np.int8
type HashVector = Ints  # np.uint32
type HashMatrix = Ints  # np.uint32
type IndexVector = Ints  # np.intp
type IndexMatrix = Ints  # np.intp
type Float32Vector = Floats  # np.float32
type Float32Matrix = Floats  # np.float32
type Float64Vector = Floats  # np.float64
type Float64Matrix = Floats  # np.float64


def prefetch(address: object) -> None:
    """Stand in for the C macro that starts loading the cache line at `address`."""
