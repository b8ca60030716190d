"""What generated code needs to know of the host's processor."""

import os
import platform

import llvmlite.binding as llvm

# $WAVEPOOL_HOST_CPU names an LLVM processor to generate for instead, such as x86-64-v3 to leave AVX-512 unused.
_CHOSEN = os.environ.get("WAVEPOOL_HOST_CPU")
CPU: str = _CHOSEN or llvm.get_host_cpu_name()
FEATURES: str = ("+avx2" if _CHOSEN == "x86-64-v3" else "") if _CHOSEN else llvm.get_host_cpu_features().flatten()
X86 = platform.machine() == "x86_64"

# A wave is processed a chunk of lanes at a time: as many as one host register holds, so that values stay in registers.
CHUNK = int(os.environ.get("WAVEPOOL_HOST_LANES") or (16 if "+avx512vl" in FEATURES.split(",") else 8))
MASK_REGISTERS = CHUNK > 8
# LLVM's name for the instruction that shuffles a chunk's bytes by indices in a register, if the host has one.
_FEATURE, _NAME = ("+avx512bw", "avx512.pshuf.b.512") if MASK_REGISTERS else ("+avx2", "avx2.pshuf.b")
BYTE_SHUFFLE = f"llvm.x86.{_NAME}" if _FEATURE in FEATURES.split(",") else None
# Whether single instructions test a float's class, and permute dwords or words across a whole chunk.
AVX512 = MASK_REGISTERS and {"+avx512dq", "+avx512bw"} <= set(FEATURES.split(","))
# AMD's gathers are slower than separate loads, and since a microcode update so are those of Intel's lakes.
FAST_GATHER = MASK_REGISTERS and "lake" not in CPU and not CPU.startswith("znver")
# While they run 512-bit code, Intel's cores shuffle on one port, but blend on two.
ONE_SHUFFLE_PORT = AVX512 and not CPU.startswith("znver")
CHUNK_REGISTERS = 1 if BYTE_SHUFFLE else CHUNK // 4  # that a chunk may take; a host with the shuffle holds it whole
LINE = 64  # bytes of a cache line
APART = 16  # bytes between lanes, beyond which a load goes lane by lane
INTERLEAVED = 2  # chunks that a region usually computes side by side
REGISTERS = 32 if MASK_REGISTERS else 16  # for vectors
