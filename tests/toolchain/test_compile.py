"""wavepool.compile: languages, files as people save them, and its errors."""

import codecs
import io

import pytest
from elftools.elf.elffile import ELFFile

import wavepool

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
        "void go() { k<<<1, 1>>>(); }",
        "void go(void **p) { hipMalloc(p, 4); }",
        'void go() { puts(""); }',
    ],
)
def test_hip_host_code_is_refused(tmp_path, host_code):
    with pytest.raises(wavepool.CompileError, match="host code"):
        compile_text(tmp_path, "a.hip", "#include <hip/hip_runtime.h>\n__global__ void k() {}\n" + host_code)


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
