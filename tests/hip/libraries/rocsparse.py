"""rocSPARSE's product and transpose against scipy's."""

import ctypes

import numpy as np
import scipy.sparse
from device import Array, Library

NO_TRANSPOSE, NUMERIC, ZERO_BASED = 111, 1, 0
ROWS, COLUMNS = 700, 500
rocsparse = Library("librocsparse.so.0")
random = np.random.default_rng(1)

matrix = scipy.sparse.random(ROWS, COLUMNS, density=0.03, format="csr", random_state=random)
sizes, csr = (ROWS, COLUMNS, matrix.nnz), [Array(each) for each in (matrix.data, matrix.indptr, matrix.indices)]
handle, description = ctypes.c_void_p(), ctypes.c_void_p()
rocsparse.rocsparse_create_handle(ctypes.byref(handle))
rocsparse.rocsparse_create_mat_descr(ctypes.byref(description))

x, y = random.random(COLUMNS), random.random(ROWS)
alpha, beta, out = ctypes.byref(ctypes.c_double(2)), ctypes.byref(ctypes.c_double(-1)), Array(y)
rocsparse.rocsparse_dcsrmv(handle, NO_TRANSPOSE, *sizes, alpha, description, *csr, None, Array(x), beta, out)
np.testing.assert_allclose(out.get(), 2 * (matrix @ x) - y, rtol=1e-12, atol=1e-12)

wanted, size = matrix.tocsc(), ctypes.c_size_t()
parts = (wanted.data, wanted.indices, wanted.indptr)
csc = [Array(np.zeros_like(part)) for part in parts]
rocsparse.rocsparse_csr2csc_buffer_size(handle, *sizes, *csr[1:], NUMERIC, ctypes.byref(size))
rocsparse.rocsparse_dcsr2csc(handle, *sizes, *csr, *csc, NUMERIC, ZERO_BASED, Array(np.zeros(size.value, np.uint8)))
for got, part in zip(csc, parts, strict=True):
    np.testing.assert_array_equal(got.get(), part)
print("ok")
