"""The pure readers' unit tests on 32-bit big-endian PowerPC, under qemu-user."""

import shutil

import debian_images
from cache import cached, run
from harness import SOURCE

COMPILER = "powerpc-linux-gnu-gcc"
SOURCES = ["collectors/registers/perf/attr.c", "collectors/registers/perf/ring.c",
           "collectors/registers/perf/sample.c", "collectors/registers/task/arm64_state.c",
           "collectors/registers/task/xsave.c", "tests/fakes/simd_encoder.c", "tests/unit/main.c",
           "tests/unit/collectors/registers/perf/ring_test.c",
           "tests/unit/collectors/registers/perf/sample_test.c",
           "tests/unit/collectors/registers/task/saved_state_test.c"]


@cached
def powerpc_check(folder):
    """Debian has no such architecture, so Check is built from its source package."""
    lines = [line.replace("deb", "deb-src", 1)
             for line in debian_images.sources(debian_images.DEBIAN_12)]
    with debian_images.private_apt("amd64", lines) as (work, apt):
        run("apt-get", *apt, "source", "check", cwd=work)
        [tree] = [path for path in work.glob("check-*") if path.is_dir()]
        run("cmake", "-S", tree, "-B", work / "b", "-DCMAKE_SYSTEM_NAME=Linux",
            f"-DCMAKE_C_COMPILER={COMPILER}", "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-ppc",
            "-DBUILD_TESTING=OFF")
        run("make", "-C", work / "b", "check")
        for made in ("src/libcheck.a", "src/check.h", "check_stdint.h"):
            shutil.copy(work / "b" / made, folder)


def test_decoders_pass_their_unit_tests(tmp_path):
    check = powerpc_check()
    run(COMPILER, "-O2", "-static", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-I.",
        "-Iinclude", f"-I{check}", *SOURCES, check / "libcheck.a", "-latomic", "-lm", "-lrt",
        "-o", tmp_path / "unit-tests", cwd=SOURCE)
    assert "Skipped: 0, Failures: 0" in run("qemu-ppc", tmp_path / "unit-tests")
