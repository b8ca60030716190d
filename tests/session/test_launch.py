import io
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wavepool


def test_arguments_take_their_declared_sizes(gpu, k):
    out = gpu.zeros(7, np.float64)
    k.echo.launch(1, 1, [-3, -(1 << 40), np.int16(-9), 1.5, 0.1, struct.pack("<I", 4_000_000_000), None, out])
    assert out.numpy().tolist() == [-3, -(1 << 40), -9, 1.5, 0.1, 4_000_000_000, 1]


def test_bad_launches_are_refused_and_the_session_goes_on(gpu, k):
    x = gpu.zeros(4, np.int32)
    for launch, words in (
        (lambda: k.add.launch(4, 4, [x, 1]), "takes 3 arguments.*given 2"),
        (lambda: k.add.launch(4, 4, [x, np.int64(1), 4]), r"argument 1 \(amount\) of add: it has 4 bytes.* 8"),
        (lambda: k.add.launch(4, 4, [x, 1, 1 << 32]), "argument 2 .*out of range"),
        (lambda: k.add.launch(4, 4, [x, x, 4]), "argument 1 .*a pointer has 8"),
        (lambda: k.add.launch(4, 4, [1.5, 1, 4]), "argument 0 .*pointer"),
        (lambda: k.add.launch(4, 4, [np.zeros(4, np.int32), 1, 4]), "argument 0 .*host memory"),
        (lambda: k.add.launch(4, 4, [x, "1", 4]), "argument 1 .*str"),
        (lambda: k.add.launch(4, 4, [x, 1.0, 4]), "argument 1 .*cannot take the float"),
        (lambda: k.nothing.launch(0, 1), "grid"),
        (lambda: k.nothing.launch((1, 1, 1, 1), 1), "grid"),
        (lambda: k.nothing.launch(2048, (64, 32)), "workgroup of 2048 .* 1024"),
        (lambda: k.narrow.launch(128, 128), "64 that narrow was compiled for"),
        (lambda: k.uses_lds.launch(1, 1, [x], dynamic_lds=65536), "66560 bytes of LDS .* 65536"),
        (lambda: k.nothing.launch(1, 1, stack=1 << 20), "scratch"),
        (lambda: gpu.queue().dispatch(k.nothing, 1, 1, release="device"), "release must be one of"),
        (lambda: gpu.session.agent("gfx942", 1).queue().dispatch(k.nothing, 1, 1), "agent"),
        (lambda: k.module.kernel("missing"), "no kernel named 'missing'.*accumulate, add"),
        (lambda: k.module.kernel("scale"), "could be any of.*scale<float>.*scale<int>"),
        (lambda: gpu.session.agent("gfx9000"), "gfx942.*gfx1100"),
    ):
        with pytest.raises(wavepool.InvalidArgument, match=words):
            launch()
    k.add.launch([4], np.int64(4), (x, True, 4))
    assert x.numpy().tolist() == [1] * 4


def test_bad_objects_are_refused(session, gpu, code, tmp_path):
    for source, words in (
        (code[: len(code) // 2], "truncated|past the end|ends"),
        (b"", "empty|not"),
        (sys.executable, "host"),
        (tmp_path / "absent.hsaco", "absent.hsaco"),
    ):
        with pytest.raises(wavepool.InvalidCodeObject, match=words):
            gpu.load(source)
    with pytest.raises(wavepool.InvalidCodeObject, match=r"gfx942.*gfx1100"):
        session.agent("gfx1100").load(code)
    gpu.load(code + bytes(3 << 20)).kernel("nothing").launch(1, 1).wait()  # which goes in several parts


def test_a_bundle_of_two_translation_units_is_one_module(session, code, tmp_path):
    def bundle(target, image):
        name = f"hipv4-amdgcn-amd-amdhsa--{target}".encode()
        head = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 4096, len(image), len(name)) + name
        return head.ljust(4096, b"\0") + image

    # With names enough that their description takes several messages.
    source = tmp_path / "second.hip"
    names = [f"v{n}_{'x' * 1000}" for n in range(2500)]
    source.write_text(
        "#include <hip/hip_runtime.h>\n__global__ void triple(int *x) { *x *= 3; }\n"
        + "".join(f"__device__ int {name} = {n};\n" for n, name in enumerate(names))
    )
    gpu = session.agent("gfx942")
    module = gpu.load(bundle("gfx942", code) + bundle("gfx942", wavepool.compile(source, target="gfx942")))
    x = module.variable(names[-1], np.int32)
    module.kernel("add").launch(1, 1, [x, 1, 1])
    module.kernel("triple").launch(1, 1, [x])
    assert x.numpy()[0] == 7500 and set(names) < set(module.variables)


def test_kernels_are_found_by_plain_name(k):
    assert k.module.kernel("maths::negate") is k.module.kernel("negate") is k.module.kernel("_ZN5maths6negateEPi")
    assert k.module.kernel("maths::scale<float>").name == "_ZN5maths5scaleIfEEvPT_S1_"
    assert "add" in k.module.kernels


def test_templates_are_found_as_people_spell_them(gpu, tmp_path):
    spellings = [
        "tile<unsigned, 4, true>",
        "tile<size_t, 4, false>",
        "tile<float4, 16, true>",
        "tile<half, 4, true>",
        "tile<uint8_t, 4, true>",
        "tile<long long, 4, true>",
        "tile<const float *, 4, true>",
    ]
    (tmp_path / "k.hip").write_text(
        "#include <hip/hip_fp16.h>\n#include <stdint.h>\n"
        "namespace ns { template <class T, unsigned N, bool B> __global__ void tile() {} }\n"
        + "".join(f"template __global__ void ns::{each}();\n" for each in spellings)
    )
    module = gpu.load(wavepool.compile(tmp_path / "k.hip", target="gfx942"))
    assert sorted(module.kernel(each).name for each in spellings) == sorted(module.kernels)
    assert module.kernel("ns::tile<unsigned int,4u,true>").name == "_ZN2ns4tileIjLj4ELb1EEEvv"


@pytest.mark.parametrize("version", [4, 5, 6])
def test_code_object_versions(gpu, load, version):
    x = gpu.zeros(200, np.int32)
    load(gpu, f"-mcode-object-version={version}").add.launch(256, 64, [x, 2, 200])
    assert x.numpy().tolist() == [2] * 200


def test_a_kernel_sees_its_packet_queue_and_hidden_arguments(gpu, k):
    out, queue = gpu.zeros(43, np.uint32), gpu.queue(64)
    queue.dispatch(k.introspect, (70, 9), (32, 4), [out], dynamic_lds=48, acquire="agent").wait()
    seen = out.numpy().tobytes()
    header = 2 | 1 << 8 | 1 << 9 | 2 << 11
    assert struct.unpack_from("<HH3HH3IIIQ", seen) == (header, 2, 32, 4, 1, 0, 70, 9, 1, 0, 48, k.introspect.object)
    assert struct.unpack_from("<3I3H3H", seen, 64) == (2, 2, 1, 32, 4, 1, 6, 1, 0)
    assert struct.unpack_from("<H", seen, 64 + 64) == (2,)
    _, _, ring, doorbell, size = struct.unpack_from("<IIQQI", seen, 4 * 33)
    kind, slot = bytearray(8), bytearray(1)
    gpu.session.read_into(doorbell, kind)
    gpu.session.read_into(ring, slot)
    assert (size, struct.unpack("<q", kind), slot[0]) == (64, (-1,), 1)  # a doorbell; a slot made INVALID again


def test_module_variables_and_relocations(gpu, k):
    total = k.module.variable("total", np.int32)
    k.accumulate.launch(1, 1, [3])
    k.module.variable("table", np.int32).write([10, 20, 30, 40])
    k.accumulate.launch(1, 1, [1])
    assert total.numpy().tolist() == [5 + 4 + 20]
    assert k.module.variable("total_pointer", np.uint64).numpy()[0] == total.address
    with pytest.raises(wavepool.InvalidArgument, match="read-only"):
        gpu.session.write(k.accumulate.object, bytes(4))


def test_a_closed_module_outlives_its_queued_dispatches(session, gpu, k):
    x, gate, queue, add = gpu.zeros(1, np.int32), session.signal(1), gpu.queue(), k.add
    queue.barrier_and([gate])
    queue.dispatch(add, 1, 1, [x, 1, 1])
    k.module.close()
    gate.store(0)
    queue.wait()
    assert x.numpy()[0] == 1
    with pytest.raises(wavepool.InvalidArgument, match="closed"):
        add.launch(1, 1, [x, 1, 1])


def test_constructors_and_destructors_run_once(tmp_path):
    source = tmp_path / "lifetime.c"
    source.write_text(
        """#include <stdio.h>
        int state;
        __attribute__((constructor)) static void begin(void) { state += 41; puts("begun"); }
        __attribute__((destructor)) static void end(void) { printf("ended %d\\n", state); }
        int main(void) { return 0; }"""
    )
    code, output = wavepool.compile(source, target="gfx942"), io.StringIO()
    with wavepool.connect(stdout=output) as session:
        session.agent().load(code, init=False)
        first, second = session.agent().load(code), session.agent().load(code)
        first.variable("state", np.int32).write([1])
        assert second.variable("state", np.int32).numpy()[0] == 41
        first.close()
    assert output.getvalue() == "begun\nbegun\nended 1\nended 41\n"


def test_output_is_written_when_wait_returns(load):
    output = io.StringIO()
    with wavepool.connect(stdout=output) as session:
        say = load(session.agent()).say
        for n in range(5):
            say.launch(1, 1, [n]).wait()
            assert output.getvalue().endswith(f"said {n}\n")


def test_more_launches_than_the_ring_holds(gpu, k):
    x, add = gpu.zeros(1, np.int32), k.add
    for _ in range(10_000):
        add.launch(1, 1, [x, 1, 1])
    assert x.numpy()[0] == 10_000


def test_threads_share_a_session(gpu, k):
    def work(amount):
        x = gpu.zeros(16, np.int32)
        for _ in range(50):
            k.add.launch(16, 16, [x, amount, 16])
        return x.numpy().tolist()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [[50 * amount] * 16 for amount in range(8)]


def test_connecting_wrongly(tmp_path):
    for options, error, words in (
        ({"check": ["races"]}, wavepool.InvalidArgument, "unknown checker 'races'.*race, global-race"),
        ({"devices": 1000}, wavepool.InvalidArgument, "at most 16"),
        ({"url": f"unix:{tmp_path}/nobody"}, wavepool.ConnectionLost, "nobody"),
        ({"url": f"http://{tmp_path}"}, wavepool.InvalidArgument, "host:port"),
        ({"trace": tmp_path / "no" / "folder"}, wavepool.InvalidArgument, "cannot write the trace"),
    ):
        with pytest.raises(error, match=words):
            wavepool.connect(**options)
