"""What is particular to our own HIP runtime: how it is chosen, what it exports, and how a program ends on it."""

import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from exec.tools import command
from hip.platforms import Platform
from wavepool._runtimes import build
from wavepool._runtimes.hip import abi, library
from wavepool._runtimes.hip.calls import CALLS
from wavepool._toolchain.tools import Tools

ON_OURS = pytest.mark.parametrize("platform", [Platform("ours", "wavepool", "gfx942", "tcp")], ids=str)
# Opens libraries by name, and prints the folder that each came from.
OPEN = """
import ctypes, os, sys
for name in sys.argv[1:]:
    try:
        ctypes.CDLL(name)
    except OSError:
        print("missing")
        continue
    print(*{os.path.dirname(line.split()[-1]) for line in open("/proc/self/maps") if line.endswith(name + "\\n")})
"""
# ROCm 5 numbers the types of memory from 0, and has the older layout of hipDeviceProp_t, with warpSize at byte 276.
ASK = """
import ctypes, struct
for major in (5, 6, 7):
    hip, version, pointer = ctypes.CDLL(f"libamdhip64.so.{major}"), ctypes.c_int(), ctypes.c_void_p()
    older, newer, attributes = (ctypes.create_string_buffer(size) for size in (792, 1472, 32))
    assert not hip.hipRuntimeGetVersion(ctypes.byref(version)) and not hip.hipMalloc(ctypes.byref(pointer), 4)
    assert not hip.hipGetDeviceProperties(older, 0) and not hip.hipGetDevicePropertiesR0600(newer, 0)
    assert not hip.hipPointerGetAttributes(attributes, pointer)
    assert hip.hipSetDevice(9) == 101 and not hip.hipSetDevice(0)
    sizes = struct.unpack_from("i", older, 276) + struct.unpack_from("i", newer, 308)
    print(version.value // 10**7, *sizes, attributes.raw[0], hip.hipGetLastError())
"""


def python(server, script, *arguments, options=(), **variables):
    words = command("--url", server.url, *options, "--", sys.executable, "-c", script, *arguments)
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, env=os.environ | variables)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def test_a_large_copy_that_runs_into_a_hole_is_refused():
    script = """
import ctypes
hip, libc, device, size = ctypes.CDLL("libamdhip64.so.6"), ctypes.CDLL(None), ctypes.c_void_p(), 8 << 20
libc.valloc.restype = ctypes.c_void_p
host, length = ctypes.c_void_p(libc.valloc(size)), ctypes.c_size_t(size)
assert not hip.hipMalloc(ctypes.byref(device), length)
for _ in range(2):
    print(hip.hipMemcpyHtoD(device, host, length), hip.hipMemcpyDtoH(host, device, length))
    assert not libc.munmap(ctypes.c_void_p(host.value + size - 8192), 4096)
"""
    done = subprocess.run(command("--hip-runtime=wavepool", "--", sys.executable, "-c", script), capture_output=True)
    assert (done.stdout, done.returncode) == (b"0 0\n1 1\n", 0), done.stderr


@pytest.mark.parametrize(
    ("choice", "expected"), [("auto", "theirs ours"), ("wavepool", "ours ours"), ("amd", "theirs missing")]
)
def test_a_runtime_that_is_there_wins_unless_the_flag_says_otherwise(server, tmp_path, choice, expected):
    shutil.copy(library.folder() / "libamdhip64.so.6", tmp_path)
    names = {str(tmp_path): "theirs", str(library.folder()): "ours", "missing": "missing"}
    found = python(
        server,
        OPEN,
        "libamdhip64.so.6",
        "libhiprtc.so.7",
        options=["--hip-runtime", choice],
        LD_LIBRARY_PATH=str(tmp_path),
    )
    assert " ".join(names[folder] for folder in found) == expected


def test_choosing_leaves_room_for_a_library_s_static_thread_local_storage(server, tmp_path):
    source = '__attribute__((tls_model("initial-exec"), visibility("default"))) __thread char big[50000];'
    source += '__attribute__((visibility("default"))) char *first(void) { return big; }'
    Tools.find().link(["-shared", str(build.compile_c(source, tmp_path)), "-o", str(tmp_path / "big.so")])
    script = f"import os; os.execve('/bin/echo', ['echo', 'ran'], os.environ | {{'LD_PRELOAD': '{tmp_path}/big.so'}})"
    assert python(server, script) == ["ran"]


def test_each_soname_answers_as_its_release(server):
    answers = python(server, ASK, options=["--hip-runtime=wavepool", "--target=gfx1100"])
    assert answers == ["5 32 32 1 0", "6 32 32 2 0", "7 32 32 2 101"]


def test_every_implemented_call_is_exported_and_the_rest_are_of_known_kinds():
    with open(library.folder() / "libamdhip64.so.6", "rb") as file:
        symbols = ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
        exported = {symbol.name.removesuffix("_spt") for symbol in symbols if symbol.name.startswith("hip")}
    assert {name for name in CALLS if name.startswith("hip")} <= exported
    in_the_shim = "LastError|ConfigureCall|SetupArgument|LaunchByPtr|ChannelDesc|GetDeviceProperties$|ChooseDevice$"
    absent = "Tex|Surface|Array|Ato|toA|External|Graphics|GL|Batch|Link|Profiler|3DPeer|Pool(Ex|Im)port"
    absent += "|Stream[GS]etAttribute|HandleForAddressRange|CtxGetApiVersion"
    assert [name for name in exported - set(CALLS) if not re.search(f"{in_the_shim}|{absent}", name)] == []


def test_the_python_types_are_those_of_the_headers():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "derive_hip_abi.py"))
    assert script["derive"]() == Path(abi.__file__).read_text(), "run scripts/derive_hip_abi.py"


@ON_OURS
def test_a_fault_ends_a_program_that_never_waits(run):
    done = run("endings", "overrun_without_a_wait")
    assert done.returncode == -signal.SIGABRT
    assert "KernelFault" in done.stderr and "hipMalloc" in done.stderr and "400 bytes" in done.stderr


@ON_OURS
def test_a_program_may_handle_the_abort(run):
    assert run("endings", "exit_from_the_handler_of_an_abort").returncode == 7


@ON_OURS
def test_a_deadlock_is_explained(run):
    done = run("endings", "deadlock", options=["--deadlock-after", "0.5"])
    assert done.returncode == -signal.SIGABRT and "Deadlock" in done.stderr and "spin" in done.stderr


@ON_OURS
def test_a_call_that_is_not_implemented_says_so(run):
    done = run("endings", "unimplemented")
    assert (done.returncode, done.stderr) == (0, "wavepool: hipProfilerStart: this call is not implemented\n")


@ON_OURS
def test_devices_can_be_hidden(run):
    done = run("endings", "count_devices", options=["--devices", "3"], HIP_VISIBLE_DEVICES="2,0,7,1")
    assert done.stdout.startswith("2 devices\n")


@pytest.mark.parametrize("platform", [Platform("ours", "wavepool", "gfx942", "embedded")], ids=str)
def test_processes_share_memory_and_an_event(run):
    done = run("endings", "an_event_between_processes")
    assert (done.returncode, done.stderr) == (0, "")


@ON_OURS
def test_a_program_runs_without_exec(built, platform, server):
    words, environment = [built(platform, "endings"), "count_devices"], os.environ | {"WAVEPOOL_URL": server.url}
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, env=environment)
    assert (done.stdout, done.stderr) == ("1 devices\nok count_devices\n", "")
