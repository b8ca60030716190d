"""Cache control. There are no caches, but waves run on several host threads, so these become fences."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..registry import Step, register

DEVICE = 2  # the narrowest scope that is wider than a workgroup

register("buffer_wbl2 global_wb s_dcache_wb s_dcache_wb_vol", lambda step: step.block.fence("release"))
register("s_dcache_inv s_dcache_inv_vol s_gl1_inv", lambda step: step.block.fence("acquire"))
# Alone, this orders only a workgroup, whose waves share a host thread. It follows every barrier on RDNA.
register("buffer_gl0_inv", lambda step: step.block.fence("acquire"))
register(
    "buffer_inv buffer_invl2 buffer_wbinvl1 buffer_wbinvl1_vol buffer_gl1_inv", lambda step: step.block.fence("seq_cst")
)
register("global_wbinv", lambda step: step.block.fence("seq_cst"))
register("global_inv", lambda step: step.block.fence("seq_cst" if step.modifier("scope") >= DEVICE else "acquire"))
# A discarded line may keep its data, and a probe only warms the address translation.
register("s_dcache_discard s_dcache_discard_x2 s_atc_probe s_atc_probe_buffer", lambda step: None)
register("s_prefetch_data s_prefetch_data_pc_rel s_buffer_prefetch_data", lambda step: None)
register("s_prefetch_inst s_prefetch_inst_pc_rel", lambda step: None)


@contextmanager
def coherence(step: Step) -> Iterator[None]:
    """Around a load. One that bypasses the caches is how compilers write an atomic load."""
    coherent = step.shape.coherent
    if coherent:
        step.block.fence("seq_cst")
    yield
    if coherent:
        step.block.fence("acquire")
