"""The images extension of a device that has no image formats and no samplers."""

from wavepool._runtimes.hsa.calls.registry import CALLS, Attributes, Caller, call
from wavepool._runtimes.hsa.status import Refusal, Status, require
from wavepool._runtimes.hsa.topology import Node

IMAGE_LIMITS: Attributes = {
    **dict.fromkeys(range(0x3000, 0x3003), ("I", 0)),  # elements, for each kind of one dimension
    **dict.fromkeys(range(0x3003, 0x3007), ("2I", 0, 0)),
    0x3007: ("3I", 0, 0, 0),
    **dict.fromkeys(range(0x3008, 0x300C), ("I", 0)),  # layers, two kinds of handle, samplers
}


@call
def hsa_amd_image_get_info_max_dim(c: Caller, agent: int, attribute: int, value: int) -> None:
    c.get(Node, agent)
    c.answer(IMAGE_LIMITS, attribute, value)


@call
def hsa_ext_image_get_capability(c: Caller, agent: int, geometry: int, image_format: int, mask: int) -> None:
    c.get(Node, agent)
    require(image_format)
    c.process.pack("I", mask, 0)


@call
def hsa_ext_image_get_capability_with_layout(
    c: Caller, agent: int, geometry: int, image_format: int, layout: int, mask: int
) -> None:
    hsa_ext_image_get_capability(c, agent, geometry, image_format, mask)


def _refuse(status: Status, *names: str) -> None:
    def refuse(c: Caller) -> None:
        raise Refusal(status, "wavepool's devices have no images or samplers")

    CALLS.update(dict.fromkeys(names, refuse))


_refuse(
    Status.IMAGE_FORMAT_UNSUPPORTED,
    "hsa_amd_image_create",
    *(f"hsa_ext_image_{verb}{form}" for verb in ("create", "data_get_info") for form in ("", "_v2", "_with_layout")),
)
_refuse(Status.SAMPLER_DESCRIPTOR_UNSUPPORTED, "hsa_ext_sampler_create", "hsa_ext_sampler_create_v2")
_refuse(
    Status.INVALID_ARGUMENT,  # These take an image or a sampler, which the program cannot have.
    "hsa_ext_sampler_destroy",
    "hsa_ext_image_mipmap_array_get_level",
    *(f"hsa_ext_image_{verb}" for verb in ("clear", "copy", "destroy", "destroy_v2", "export", "import")),
)
