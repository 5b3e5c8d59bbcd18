"""Kernels and file systems for guests, made from the mirrors that the host's apt uses.

Nothing is installed on the host, and no foreign program runs on it."""

import contextlib
import os
import re
import shutil
import struct
import tempfile
from pathlib import Path

from cache import cached, run

DEBIAN_11, DEBIAN_12, DEBIAN_13 = "bullseye", "bookworm", "trixie"
APT_OPTIONS = ("Acquire::Languages=none", "Acquire::Check-Valid-Until=false")
RUNTIME_LIBRARIES = ("libbpf1", "libcap2", "libcjson1", "libcrypt1", "libdw1", "libelf1",
                     "libgnutls30", "libmicrohttpd12", "libncursesw6", "libseccomp2",
                     "libunistring2", "libzydis4.0", "zlib1g")


def mirror(label):
    found = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian",
                f"Label: {label}").split()
    assert found, f"apt knows no source of {label}: run apt-get update"
    return found[0]


def sources(suite):
    """The lines of a release's sources.list."""
    return [f"deb {mirror('Debian')} {suite} main",
            f"deb {mirror('Debian-Security')} {suite}-security main"]


def mmdebstrap(target, *options, suite=DEBIAN_12):
    # Its mounts vanish with the namespace, however it ends.
    run("unshare", "-m", "mmdebstrap", "--mode=root",
        *('--aptopt={} "{}"'.format(*option.split("=")) for option in APT_OPTIONS),
        *options, suite, target, *sources(suite))


def pack(folder, archive):
    """Appends a folder to an initramfs."""
    run("sh", "-c", 'find . | cpio -o -H newc -R 0:0 --quiet >>"$0"', archive, cwd=folder)


@contextlib.contextmanager
def private_apt(architecture, lines):
    """Yields a temporary folder, and the options that give apt a state of its own in it."""
    with tempfile.TemporaryDirectory(prefix="vecmond-apt-") as name:
        work = Path(name)
        for folder in ("lists/partial", "cache/archives/partial"):
            (work / folder).mkdir(parents=True)
        (work / "status").touch()
        (work / "sources.list").write_text("\n".join(lines))
        options = [f"-o{option}" for option in (
            *APT_OPTIONS, f"Dir::State::Lists={work}/lists", f"Dir::State::status={work}/status",
            f"Dir::Cache={work}/cache", f"Dir::Etc::SourceList={work}/sources.list",
            "Dir::Etc::SourceParts=/dev/null", f"APT::Architecture={architecture}",
            f"APT::Architectures={architecture}")]
        run("apt-get", *options, "update")
        yield work, options


def unpack_kernel(path):
    """A guest would take longer to decompress its kernel than to boot it."""
    image = path.read_bytes()
    if image[0x202:0x206] == b"HdrS":  # x86's boot protocol. The payload ends in its own size.
        offset, length = struct.unpack_from("<II", image, 0x248)
        path.write_bytes(image[(image[0x1f1] + 1) * 512 + offset:][:length - 4])
    # With these options zstd also reads xz and gzip, and copies what is not compressed.
    run("sh", "-c", 'zstd -dcf <"$0" >"$0.plain" && mv "$0.plain" "$0"', path)


@cached
def boot_files(folder, architecture, suite, modules):
    """Holds Debian's `kernel`, some of its modules, and a static `busybox`."""
    with private_apt(architecture, sources(suite)) as (work, apt):
        flavour = "powerpc64le" if architecture == "ppc64el" else architecture
        depends = run("apt-cache", *apt, "depends", f"linux-image-{flavour}")
        kernel = re.search(r"Depends: (linux-image-\S+)", depends)[1]
        run("apt-get", *apt, "download", kernel, "busybox-static", cwd=work)
        members = {kernel: ["./boot/vmlinu*", *(f"*/{name}.ko*" for name in modules)],
                   "busybox-static": ["*/bin/busybox"]}
        for package, patterns in members.items():
            [deb] = work.glob(f"{package}_*.deb")
            run("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x --wildcards --occurrence "$@"',
                deb, "--transform=s|.*/||;s|^vmlinu.*|kernel|", *patterns, cwd=folder)
    for module in folder.glob("*.ko.xz"):
        run("unxz", module)
    unpack_kernel(folder / "kernel")


@cached
def unpacked(folder, suite, packages):
    """Holds the files of some packages for the host, without their dependencies."""
    architecture = run("dpkg", "--print-architecture").strip()
    with private_apt(architecture, sources(suite)) as (work, apt):
        run("apt-get", *apt, "download", *packages, cwd=work)
        for deb in work.glob("*.deb"):
            run("dpkg-deb", "--extract", deb, folder)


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
def minimal_root(folder, suite):
    """Holds `root.tar`: what a Debian base image has."""
    mmdebstrap(folder / "root.tar", "--variant=minbase", suite=suite)
