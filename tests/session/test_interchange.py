"""Arrays to and from other libraries, and in notebooks."""

import html

import ml_dtypes
import numpy as np
import pytest

import wavepool

NARROW = ["bfloat16", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]


class Foreign:
    """Has DLPack and nothing else, in the protocol's first form."""

    def __init__(self, values):
        self._values = values

    def __dlpack__(self, stream=None):
        return self._values.__dlpack__()

    def __dlpack_device__(self):
        return 1, 0


def test_dlpack_in_with_any_strides_and_out_as_a_copy(gpu):
    values = np.arange(120, dtype=np.int16).reshape(4, 5, 6)
    for view in values, values.T, values[::-1, 1::2, 3], values[:0], values[1, 2, 3, ...]:
        array = gpu.array(Foreign(view))
        back = np.from_dlpack(array)
        assert (back.dtype, back.shape, back.tolist()) == (np.int16, view.shape, view.tolist())
    array = gpu.empty(3, np.int16)
    array.write(Foreign(values[0, 0, ::2]))
    assert array.numpy().tolist() == [0, 2, 4]
    with pytest.raises(wavepool.InvalidArgument, match="cannot write int64"):
        array.write(Foreign(np.arange(3)))
    with pytest.raises(BufferError):
        array.__dlpack__(copy=False)


@pytest.mark.parametrize("name", NARROW)
def test_narrow_floats_cross_by_dlpack(gpu, name):
    first = gpu.zeros(3, name)
    first.write([1, -2, 0.5])
    second = gpu.array(Foreign(first))
    assert second.dtype == getattr(ml_dtypes, name) and second.numpy().tolist() == [1, -2, 0.5]


def test_tensors_of_every_dtype_go_there_and_back(gpu):
    torch = pytest.importorskip("torch")
    for name in [*NARROW, "bool", "uint8", "int8", "uint16", "int32", "int64", "float16", "float64", "complex64"]:
        dtype = getattr(torch, name)
        tensor = torch.arange(8.0).reshape(2, 4).to(dtype).T[::2]
        array = gpu.array(tensor)
        assert array.dtype.name == gpu.zeros(1, dtype).dtype.name == name
        assert array.numpy().tolist() == tensor.tolist()
        for back in array.torch(), torch.from_dlpack(array):
            assert (back.dtype, back.tolist()) == (dtype, tensor.tolist())
    assert gpu.array(torch.ones(2, requires_grad=True).expand(2, 2)).numpy().tolist() == [[1, 1], [1, 1]]
    assert gpu.array(torch.tensor([1 + 2j]).conj()).numpy().tolist() == [1 - 2j]
    large = torch.arange(1 << 21).to(torch.bfloat16).reshape(1024, -1).T
    assert torch.equal(gpu.array(large).torch(), large)
    for bad in torch.eye(2).to_sparse(), torch.empty(2, device="meta"):
        with pytest.raises(wavepool.InvalidArgument, match="cannot make an array"):
            gpu.array(bad)


@pytest.mark.parametrize("shape", [(), (0,), (5,), (5000,), (40, 50), (2, 600), (600, 5), (9, 7, 30)])
def test_a_notebook_shows_what_numpy_would(gpu, shape):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    array = gpu.array(values)
    assert html.unescape(array._repr_html_()) == f"<pre>{array!r}\n{np.array2string(values)}</pre>"


def test_showing_an_array_neither_raises_nor_hides_a_fault(gpu, k):
    x = gpu.zeros(1, np.int32)
    k.add.launch(2, 2, [x, 1, 2])
    assert "a launch has failed" in x._repr_html_()
    with pytest.raises(wavepool.KernelFault):
        x.numpy()
    x.free()
    assert "(freed)" in x._repr_html_()
