"""wavepool.compile: languages, files as people save them, and its errors."""

import codecs
import io
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import wavepool
from hostcall.rig import Rig

SOURCES = {
    ".hip": 'extern "C" __global__ void entry(int *out) { *out = threadIdx.x; }\n',
    ".c": "int entry(void) { return 1; }\n",
    ".cpp": 'extern "C" int entry() { return 1; }\n',
    ".s": ".globl entry\nentry:\n  s_endpgm\n",
}


def symbols(code):
    return {symbol.name for symbol in ELFFile(io.BytesIO(code)).get_section_by_name(".dynsym").iter_symbols()}


def compile_text(folder, name, text, **options):
    (folder / name).write_text(text)
    return wavepool.compile(folder / name, **{"target": "gfx942"} | options)


@pytest.mark.parametrize("suffix", SOURCES)
def test_a_file_as_windows_saves_it_builds_the_same_code(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    name = "-My File" + suffix.upper()
    (tmp_path / name).write_bytes(codecs.BOM_UTF8 + SOURCES[suffix].replace("\n", "\r\n").encode())
    codes = compile_text(tmp_path, "clean" + suffix, SOURCES[suffix]), wavepool.compile(name, target="gfx942")
    clean, saved = (ELFFile(io.BytesIO(code)).get_section_by_name(".text").data() for code in codes)
    assert clean == saved and "entry" in symbols(codes[1])


def test_only_a_defined_main_gets_a_start_kernel(tmp_path):
    assert "_start.kd" in symbols(compile_text(tmp_path, "a.c", "int main(void) { return 0; }"))
    assert "_start.kd" not in symbols(compile_text(tmp_path, "b.c", "// no main() here\nint f(void) { return 0; }"))


def test_a_kernel_that_makes_no_host_call_has_no_channel(tmp_path):
    assert "__llvm_rpc_client" not in symbols(compile_text(tmp_path, "a.hip", SOURCES[".hip"]))


def test_a_hip_file_may_bring_its_own_runtime(tmp_path):
    text = 'struct dim3 { int x; };\nextern "C" __attribute__((global)) void entry(dim3 *out) { out->x = 1; }'
    assert "entry.kd" in symbols(compile_text(tmp_path, "a.hip", text))


@pytest.mark.parametrize(
    "host_code",
    [
        "int main() {}",
        "void go(hipStream_t stream) { k<<<1, 1, 0, stream>>>(); }",
        "#include <iostream>\nvoid go() { std::cout << 1; }",
    ],
)
def test_host_code_is_left_out(host_code):
    text = '#include <hip/hip_runtime.h>\nextern "C" __global__ void k() {}\n' + host_code
    assert "k.kd" in symbols(wavepool.compile(source=text, target="gfx942", flags=["-w"]))


def test_warnings_are_issued():
    with pytest.warns(wavepool.CompileWarning, match=r"^source\.hip:1:\d+: warning: .*does not return a value"):
        wavepool.compile(source="__device__ int sign(int v) { if (v > 0) return 1; }", target="gfx942")


def test_templates_are_found_by_the_text_that_instantiated_them():
    text = "template <class T, int N = 1> static __global__ void size(int *out) { *out = N * sizeof(T); }"
    sizes = {"size<float>": 4, "size<float4, 1 + 2>": 48, "size<size_t>": 8, "size<unsigned long>": 8}
    with Rig(wavepool.compile(source=text, instantiate=list(sizes), target="gfx942")) as rig:
        for name, size in sizes.items():
            rig.run(name, out := rig.gpu.zeros(1, np.int32))
            assert out.numpy()[0] == size


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({}, wavepool.InvalidArgument, "either a path"),
        ({"path": "a.hip", "source": ""}, wavepool.InvalidArgument, "either a path"),
        ({"source": "", "instantiate": "f<int>"}, wavepool.InvalidArgument, "list of strings"),
        ({"source": "", "instantiate": ["absent<int>"]}, wavepool.CompileError, "absent"),
        ({"source": "\nnonsense"}, wavepool.CompileError, r"^source\.hip:2:1: error"),
    ],
)
def test_wrong_uses_of_source_and_instantiate(options, error, cause):
    with pytest.raises(error, match=cause):
        wavepool.compile(target="gfx942", **options)


@pytest.mark.parametrize("suffix", [".hip", ".cpp"])
def test_the_standard_library_on_the_device(tmp_path, suffix):
    text = Path(__file__).with_name("standard_library.hip").read_text()
    with Rig(compile_text(tmp_path, "a" + suffix, text)) as rig:
        rig.run("standard_library", 1, failed_line := rig.gpu.zeros(1, np.int32))
        assert failed_line.numpy()[0] == 0


@pytest.mark.parametrize(
    ("name", "text", "options", "cause"),
    [
        ("a.c", "int main(void) {\n  return missing;\n}", {}, r"a\.c:2:10: error: .*missing"),
        ("a.s", "s_nop 0\ns_nonsense", {}, r"a\.s:2:1: error"),
        ("a.c", "int f(void); int g(void) { return f(); }", {}, "undefined.* symbol: f"),
        ("a.txt", "", {}, r"\.hip, \.c"),
        ("a.c", "", {"target": "gfx9999"}, "gfx9999"),
        ("a.c", "", {"target": "x86_64"}, "x86_64"),
        ("a.c", "", {"flags": ["--nonsense"]}, "nonsense"),
    ],
)
def test_errors_name_their_cause(tmp_path, name, text, options, cause):
    with pytest.raises(wavepool.CompileError, match=cause):
        compile_text(tmp_path, name, text, **options)


def test_a_missing_file_or_compiler(tmp_path, monkeypatch):
    with pytest.raises(wavepool.CompileError, match=r"absent\.c: No such file"):
        wavepool.compile(tmp_path / "absent.c", target="gfx942")
    monkeypatch.setenv("WAVEPOOL_CLANG", str(tmp_path / "clang"))
    with pytest.raises(wavepool.CompileError, match="WAVEPOOL_CLANG"):
        compile_text(tmp_path, "a.c", "")
