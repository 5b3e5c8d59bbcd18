"""Kernels and file systems for guests, made from the host's configured apt sources.

Nothing is installed on the host, and no foreign program runs on it."""

import gzip
import lzma
import os
import re
import shutil
import tempfile
from pathlib import Path

from cache import cached, run

SUITE = "bookworm"
RUNTIME_LIBRARIES = ("libbpf1", "libcap2", "libcjson1", "libcrypt1", "libdw1", "libelf1",
                     "libgnutls30", "libinih1", "libmicrohttpd12", "libncursesw6", "libseccomp2",
                     "libunistring2", "libzydis4.0", "zlib1g")


def debian_sources():
    """The host's source files that offer Debian itself."""
    entries = run("apt-get", "indextargets", "--format", "$(SOURCESENTRY)", "Origin: Debian")
    files = sorted({entry.rpartition(":")[0] for entry in entries.splitlines()})
    assert files, "apt knows no Debian source: run apt-get update"
    return files


def mmdebstrap(target, *options):
    # Its mounts vanish with the namespace, however it ends.
    run("unshare", "-m", "mmdebstrap", "--mode=root", '--aptopt=Acquire::Languages "none"',
        '--aptopt=Acquire::Check-Valid-Until "false"', *options, SUITE, target, *debian_sources())


def pack(folder, archive):
    """Appends a folder to an initramfs."""
    run("sh", "-c", 'find . | cpio -o -H newc -R 0:0 --quiet >>"$0"', archive, cwd=folder)


def private_apt(state, architecture):
    """Returns the options that give apt a fresh state of its own for any architecture."""
    for folder in ("lists/partial", "cache/archives/partial", "sources"):
        (state / folder).mkdir(parents=True)
    (state / "status").touch()
    for source in debian_sources():
        shutil.copy(source, state / "sources")
    options = [f"-o{option}" for option in (
        f"Dir::State::Lists={state}/lists", f"Dir::State::status={state}/status",
        f"Dir::Cache={state}/cache", f"Dir::Etc::SourceParts={state}/sources",
        "Dir::Etc::SourceList=/dev/null", f"APT::Architecture={architecture}",
        f"APT::Architectures={architecture}")]
    run("apt-get", *options, "update")
    return options


def unpack_kernel(image):
    """A guest would take longer to decompress its kernel than to boot it."""
    if image.startswith(b"\x1f\x8b"):
        return gzip.decompress(image)
    if image[0x202:0x206] == b"HdrS":
        return lzma.LZMADecompressor().decompress(image[image.index(b"\xfd7zXZ\0"):])
    return image


@cached
def boot_files(folder, architecture):
    """Holds Debian's `kernel` and a static `busybox`."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        work = Path(name)
        apt = private_apt(work, architecture)
        depends = run("apt-cache", *apt, "depends", f"linux-image-{architecture}")
        kernel = re.search(r"Depends: (linux-image-\S+)", depends)[1]
        run("apt-get", *apt, "download", kernel, "busybox-static", cwd=work)
        for package, member in ((kernel, "./boot/vmlinuz-*"), ("busybox-static", "./bin/busybox")):
            [deb] = work.glob(f"{package}_*.deb")
            run("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x --wildcards --occurrence "$1"',
                deb, member, cwd=work)
        [image] = work.glob("boot/vmlinuz-*")
        (folder / "kernel").write_bytes(unpack_kernel(image.read_bytes()))
        shutil.move(work / "bin/busybox", folder)


@cached
def sysroot(folder, architecture, packages):
    mmdebstrap(folder, "--variant=extract", f"--arch={architecture}",
               f"--include={','.join(packages)}")
    # An absolute link would lead the linker to the host's files.
    for link in [path for path in folder.rglob("*") if path.is_symlink()]:
        if (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(folder / target.relative_to("/"), link.parent))


@cached
def systemd_root(folder, libraries):
    """Holds `root.cpio`: an x86-64 Debian with systemd, to be run from memory."""
    root = folder / "root"
    mmdebstrap(root, "--variant=essential",
               f"--include=systemd,systemd-sysv,{','.join(libraries)}",
               *(f"--dpkgopt=path-exclude=/usr/{path}/*"
                 for path in ("share/doc", "share/locale", "share/man", "share/zoneinfo",
                              "lib/x86_64-linux-gnu/gconv")))
    (root / "etc/hostname").write_text("guest\n")
    (root / "etc/resolv.conf").unlink(missing_ok=True)
    run("systemd-machine-id-setup", f"--root={root}")
    # With no udev, a login prompt would wait for its device until it times out.
    run("systemctl", f"--root={root}", "mask", "getty.target", "modprobe@.service")
    pack(root, folder / "root.cpio")
    shutil.rmtree(root)


@cached
def container_base(folder):
    """Holds `root.tar`: what a Debian base image has."""
    mmdebstrap(folder / "root.tar", "--variant=minbase")
