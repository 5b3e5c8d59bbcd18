"""The project's programs for each guest architecture, and the libraries that they load."""

import os
import re
from pathlib import Path

import debian_images
from cache import CACHE, locked, run
from harness import BUILD, SOURCE

ARM64_BUILD = BUILD / "arm64"
TRIPLETS = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}
LOADERS = {"amd64": "lib64/ld-linux-x86-64.so.2", "arm64": "lib/ld-linux-aarch64.so.1"}
LOADED_LATER = ("libdw.so.1",)  # By the symbolizer.
LINUX_TOOLS = CACHE / "linux-tools-6.12"  # build.sh unpacks it.
JOBS = f"-j{len(os.sched_getaffinity(0))}"


def arm64_sysroot():
    """Has the libraries that build.sh installs for a native build."""
    listed = re.search(r"^build_packages=\((.*?)\)", (SOURCE / "build.sh").read_text(),
                       re.M | re.S)[1].split()
    libraries = sorted(name for name in listed if name.endswith("-dev") or name == "check")
    return debian_images.sysroot("arm64", libraries)


def configure_arm64(sysroot):
    ARM64_BUILD.mkdir(exist_ok=True)
    run(os.path.relpath(SOURCE / "configure", ARM64_BUILD), "--host=aarch64-linux-gnu",
        "--sysconfdir=/etc", "--localstatedir=/var", "--enable-werror",
        f"--with-linux-source={LINUX_TOOLS}", f"CC=aarch64-linux-gnu-gcc --sysroot={sysroot}",
        f"PKG_CONFIG_SYSROOT_DIR={sysroot}",
        f"PKG_CONFIG_LIBDIR={sysroot}/usr/lib/aarch64-linux-gnu/pkgconfig:"
        f"{sysroot}/usr/share/pkgconfig", cwd=ARM64_BUILD)


def cross_build(*targets):
    """Brings make targets up to date in build/arm64, and returns that folder."""
    sysroot = arm64_sysroot()
    makefile = ARM64_BUILD / "Makefile"
    with locked(ARM64_BUILD):
        if not makefile.exists() or str(sysroot) not in makefile.read_text():
            configure_arm64(sysroot)
        # Automake makes the generated headers first only for its own targets.
        run("make", "-s", JOBS, "--eval=.SECONDEXPANSION:", "--eval=generated: $$(BUILT_SOURCES)",
            "generated", cwd=ARM64_BUILD)
        run("make", "-s", JOBS, *targets, cwd=ARM64_BUILD)
    return ARM64_BUILD


def programs(architecture, targets):
    """The files of some make targets. build.sh has made the native ones."""
    folder = cross_build(*targets) if architecture == "arm64" and targets else BUILD
    return [folder / target for target in targets]


def needed(path):
    return re.findall(r"\(NEEDED\).*\[(.+)\]", run("readelf", "-d", path))


def libraries(architecture, executables):
    """Maps paths in a guest to the loader and every library that the executables need."""
    root = arm64_sysroot() if architecture == "arm64" else Path("/")
    folders = [root / prefix / TRIPLETS[architecture] for prefix in ("lib", "usr/lib")]
    found = {LOADERS[architecture]: root / LOADERS[architecture]}
    pending = [*LOADED_LATER, *(name for path in executables for name in needed(path))]
    while pending:
        name = pending.pop()
        inside = f"lib/{TRIPLETS[architecture]}/{name}"
        if inside not in found:
            found[inside] = next(each / name for each in folders if (each / name).exists())
            pending += needed(found[inside])
    return found
