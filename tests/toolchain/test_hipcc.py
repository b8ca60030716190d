"""`wavepool hipcc`, `env`, and `run` of a whole program, on the small project beside this file."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wavepool
from hostcall.rig import Rig
from wavepool._runtimes.hip import library
from wavepool._toolchain.hipcc import arguments, driver, programs

HERE = Path(__file__).parent
WAVEPOOL = f"'{sys.executable}' -m wavepool"
everything = pytest.mark.skipif(not os.environ.get("WAVEPOOL_TEST_EVERYTHING"), reason="builds the host's libraries")


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(HERE / "project", tmp_path / "My Project")


def shell(script, folder, *, status=0):
    prologue = f'wavepool() {{ {WAVEPOOL} "$@"; }}; set -e; '
    done = subprocess.run(["sh", "-c", prologue + script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def test_make_with_two_targets_and_dependency_files(project):
    script = 'eval "$(wavepool env)"; make -s; make -q; wavepool exec --target gfx1100 -- ./app; ./app'
    assert shell(script, project).split() == [str(7 * 32), str(7 * 64)]
    assert (project / "kernel.d").read_text().startswith("kernel.o: kernel.cu factor.h")


@pytest.mark.share(0.5)
@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("c++")), reason="needs CMake and a C++ compiler")
@pytest.mark.parametrize("option", ["-DAS_A_LANGUAGE=ON", "-DCMAKE_CXX_COMPILER=hipcc -DGPU_TARGETS=gfx90a"])
def test_cmake(project, option):
    script = f'eval "$(wavepool env)"; {{ cmake -B build {option}; cmake --build build; }} >&2; build/app'
    assert shell(script, project) == f"{7 * 64}\n"


def test_relocatable_device_code_from_an_archive_in_a_shared_library(project):
    script = f"""
        wavepool hipcc -fgpu-rdc -fPIC -c scale.hip
        '{sys.executable}' -m ziglang ar rcs libscale.a scale.o
        wavepool hipcc -fgpu-rdc -fPIC -DSEPARATE -shared kernel.cu -L . -lscale -o libkernel.so
        wavepool hipcc -xc++ main.cpp -L. -lkernel -Wl,-rpath,. -oapp
        ./app
    """
    assert shell(script, project) == "21\n"


def test_genco_makes_a_bundle_and_the_hosts_cxx_library_works_on_the_device(tmp_path):
    shell(f"wavepool hipcc --genco -O1 '{HERE}/standard_library.hip' -o k.co", tmp_path)
    with Rig((tmp_path / "k.co").read_bytes()) as rig:
        rig.run("standard_library", 1, failed_line := rig.gpu.zeros(1, "int32"))
        assert failed_line.numpy()[0] == 0


def test_the_headers_of_an_installed_rocm_are_never_used(tmp_path):
    (tmp_path / "rocm/hip/amd_detail").mkdir(parents=True)
    for name in "hip_common.h", "hip_gl_interop.h":
        (tmp_path / "rocm/hip" / name).write_text("#error ROCm's\n")
    (tmp_path / "a.c").write_text("#include <hip/hip_common.h>\n#include <hip/hip_gl_interop.h>\n")
    said = shell("wavepool hipcc -I rocm -c a.c", tmp_path, status=1)
    assert "'hip/hip_gl_interop.h' file not found" in said and "ROCm's" not in said


def test_the_runtimes_header_brings_the_standard_ones_that_rocms_does(tmp_path):
    declarations = "std::string a; std::ostringstream b; std::complex<float> c; std::array<int, 1> d; std::thread e;"
    (tmp_path / "a.hip").write_text(f"#include <hip/hip_runtime.h>\n{declarations}")
    assert shell("wavepool hipcc -fsyntax-only --offload-host-only a.hip", tmp_path) == ""


def test_run_builds_again_only_after_a_change(project, monkeypatch):
    runtime = library.folder()
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / "cache"))
    monkeypatch.chdir(project)
    (project / "a.c").write_text('#include "status.h"\nint main(void) { return STATUS; }')
    seen = []
    for status in 3, 3, 4:
        (project / "status.h").write_text(f"#define STATUS {status}\n")
        os.utime(project / "status.h", (0, 0))
        with programs.built(Path("a.c"), ["--offload-arch=gfx942"], runtime) as program:
            seen.append((subprocess.run(program).returncode, program.is_relative_to(project)))
    assert seen == [(3, False), (3, True), (4, False)]
    assert len(list(project.glob("cache/wavepool-programs/*/*/a"))) == 1


@pytest.mark.parametrize("libraries", ["system", pytest.param("bundled", marks=everything)])
def test_run_with_arguments_output_and_a_failed_assertion(tmp_path, monkeypatch, libraries):
    monkeypatch.setenv("WAVEPOOL_HOST_LIBRARIES", libraries)
    (tmp_path / "app.hip").write_text("""#include <hip/hip_runtime.h>
        __global__ void greet(int count) { printf("device %d\\n", count); assert(count < 2); }
        int main(int argc, char **argv) {
          puts(argv[argc - 1] + (argc == 1 ? strlen(*argv) - 3 : 0)), greet<<<1, 1>>>(argc);
          return hipDeviceSynchronize() + 5;
        }""")
    assert shell("wavepool run app.hip || echo $?", tmp_path) == "app\ndevice 1\n5\n"
    said = shell("wavepool run app.hip -- more || exit 9", tmp_path, status=9)
    assert "app.hip:2: Assertion `count < 2' failed." in said


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.HIP", "int main () {}", True),
        ("a.cu", '/* main() */ auto s = "main()"; // main(\n', False),
        ("a.cpp", "int main() {}", False),
        ("a.cpp", "char c = '\"'; int main() { hipFree(0); }", True),
    ],
)
def test_which_files_have_a_host_main(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert programs.has_host_main(tmp_path / name) == expected


def test_arguments_keep_their_order_and_their_values(tmp_path):
    (tmp_path / "more").write_text('\ufeff"b c.o"\r\n-l m -x c d.txt')
    words = ["-include", "x.cpp", "a.CU", f"@{tmp_path}/more", "--offload-arch=gfx90a:xnack-:sramecc+,gfx1100", "-c"]
    parsed = arguments.parse(words)
    assert parsed.inputs == [
        arguments.Source(Path("a.CU"), "hip"),
        "b c.o",
        "-lm",
        arguments.Source(Path("d.txt"), "c"),
    ]
    assert (parsed.flags, parsed.targets) == (words[:2], ["gfx90a:sramecc+:xnack-", "gfx1100"])
    (tmp_path / "more").write_text(f"@{tmp_path}/more")
    with pytest.raises(wavepool.CompileError, match="nested"):
        arguments.parse(words)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "no input files"),
        ("absent.hip", "absent.hip"),
        ("scale.hip -o", "-o needs a value"),
        ("scale.hip -o ./scale.hip", "overwrite"),
        ("-c scale.hip kernel.cu -o both.o", "each source"),
        ("--offload-arch=sm_80 scale.hip", "sm_80"),
    ],
)
def test_mistakes_name_their_cause(project, words, cause):
    with pytest.raises(wavepool.CompileError, match=cause), contextlib.chdir(project):
        driver.build(arguments.parse(words.split()), library.folder)
