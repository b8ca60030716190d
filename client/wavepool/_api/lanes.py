"""The debugger's values as numpy arrays, whose first axis is the lanes."""

import numpy as np

from wavepool.v1 import debug_pb2 as pb


def to_array(value: pb.Value) -> np.ndarray:
    """A masked array, if any of it is not known."""
    data, unknown = _assemble(value)
    return np.ma.MaskedArray(data, unknown) if value.problem else data


def is_all_unknown(value: pb.Value) -> bool:
    if value.members:
        return all(map(is_all_unknown, value.members))
    return not value.dtype or (bool(value.unknown) and all(value.unknown))


def _assemble(value: pb.Value) -> tuple[np.ndarray, np.ndarray]:
    shape = tuple(value.shape)
    if not value.members:
        data = np.frombuffer(value.data, f"<{value.dtype}").reshape(shape).copy() if value.dtype else np.zeros(shape)
        unknown = np.frombuffer(value.unknown, bool).reshape(shape).copy() if value.unknown else None
        return data, np.full(shape, not value.dtype) if unknown is None else unknown
    members = {member.name: _assemble(member) for member in value.members}
    dtype = np.dtype([(name, data.dtype, data.shape[len(shape) :]) for name, (data, _) in members.items()])
    data, unknown = np.zeros(shape, dtype), np.zeros(shape, np.ma.make_mask_descr(dtype))
    for name, parts in members.items():
        data[name], unknown[name] = parts
    return data, unknown
