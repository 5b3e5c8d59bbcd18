"""The project's programs for each guest architecture, and the libraries that they load."""

import os
import re
from pathlib import Path

import debian_images
from cache import CACHE, locked, run
from harness import BUILD, SOURCE

TRIPLETS = {"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu",
            "ppc64el": "powerpc64le-linux-gnu"}
LOADERS = {"amd64": "lib64/ld-linux-x86-64.so.2", "arm64": "lib/ld-linux-aarch64.so.1",
           "ppc64el": "lib64/ld64.so.2"}
LOADED_LATER = ("libdw.so.1",)  # By the symbolizer.
LINUX_TOOLS = CACHE / "linux-tools-6.12"  # build.sh unpacks it.
JOBS = f"-j{len(os.sched_getaffinity(0))}"


def sysroot(architecture):
    """Has the libraries that build.sh installs for a native build."""
    listed = re.search(r"^build_packages=\((.*?)\)", (SOURCE / "build.sh").read_text(),
                       re.M | re.S)[1].split()
    libraries = sorted(name for name in listed if name.endswith("-dev") or name == "check")
    return debian_images.sysroot(architecture, libraries)


def build(name, options, targets):
    """Brings make targets up to date in build/NAME, configured with options. Returns the folder."""
    folder = BUILD / name
    record = folder / "options"
    with locked(folder):
        if not record.exists() or record.read_text() != repr(options):
            folder.mkdir(exist_ok=True)
            run(os.path.relpath(SOURCE / "configure", folder), "--sysconfdir=/etc",
                "--localstatedir=/var", "--enable-werror", f"--with-linux-source={LINUX_TOOLS}",
                *options, cwd=folder)
            record.write_text(repr(options))
        # Automake makes the generated headers first only for its own targets.
        run("make", "-s", JOBS, "--eval=.SECONDEXPANSION:", "--eval=generated: $$(BUILT_SOURCES)",
            "generated", cwd=folder)
        run("make", "-sk", JOBS, *targets, cwd=folder)
    return folder


def cross_build(architecture, targets):
    root, triplet = sysroot(architecture), TRIPLETS[architecture]
    return build(architecture, [
        f"--host={triplet}", f"CC={triplet}-gcc --sysroot={root}", f"PKG_CONFIG_SYSROOT_DIR={root}",
        f"PKG_CONFIG_LIBDIR={root}/usr/lib/{triplet}/pkgconfig:{root}/usr/share/pkgconfig",
    ], targets)


def programs(architecture, targets):
    """The files of some make targets. build.sh has made the native ones."""
    folder = cross_build(architecture, targets) if architecture != "amd64" and targets else BUILD
    return [folder / target for target in targets]


def needed(path):
    return re.findall(r"\(NEEDED\).*\[(.+)\]", run("readelf", "-d", path))


def libraries(architecture, executables, root=None):
    """Maps paths in a guest to the loader and every library that the executables need."""
    root = root or (Path("/") if architecture == "amd64" else sysroot(architecture))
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


def tools(architecture, *names):
    """Maps paths in a guest to Debian's programs, each from the package of its name."""
    root = debian_images.sysroot(architecture, ["libdw1", *names])
    files = {f"usr/local/bin/{name}": root / "usr/bin" / name for name in names}
    return {**files, **libraries(architecture, files.values(), root)}
