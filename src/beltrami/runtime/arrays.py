"""Names for the array types in signatures."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: A SciPy sparse array, CSR unless stated. SciPy ships no types.
Sparse: TypeAlias = Any
#: What a caller may pass as rows: an array, a sparse matrix, a DataFrame or nested lists.
Data: TypeAlias = Any
