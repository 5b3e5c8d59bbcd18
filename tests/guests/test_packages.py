"""The ways to ship vecmond. Nothing here installs it on the host."""

import platform
import re
import shutil
from pathlib import Path

import pytest
import yaml

import builds
import debian_images
import debian_package
from cache import run
from harness import BUILD, SOURCE, VECMOND, WORKLOADS, Sandbox, wait_for

UNIT = SOURCE / "systemd/vecmond.service"
INSTALLED = {"/etc/vecmond/vecmond.conf", "/usr/bin/vecmond", "/usr/lib/sysusers.d/vecmond.conf",
             "/usr/share/bash-completion/completions/vecmond",
             "/usr/share/doc/vecmond/docs/install.md",
             "/usr/share/man/man5/vecmond.conf.5", "/usr/share/man/man8/vecmond.8",
             *(f"/usr/share/doc/vecmond/monitoring/{path.name}"
               for path in SOURCE.glob("packaging/monitoring/*")),
             *(f"/usr/share/vecmond/{path.name}" for path in SOURCE.glob("packaging/slurm/*"))}


def pod():
    documents = yaml.safe_load_all((SOURCE / "packaging/kubernetes/daemonset.yaml").read_text())
    [daemon_set] = [each for each in documents if each["kind"] == "DaemonSet"]
    return daemon_set["spec"]["template"]["spec"]


def pod_capabilities():
    capabilities = pod()["containers"][0]["securityContext"]["capabilities"]
    assert capabilities["drop"] == ["ALL"]
    return capabilities["add"]


def test_units_pass_verification(tmp_path):
    (tmp_path / UNIT.name).write_text(UNIT.read_text().replace("/usr/bin/vecmond", str(VECMOND)))
    shutil.copy(SOURCE / "systemd/vecmond.socket", tmp_path)
    assert run("sh", "-c", "systemd-analyze verify --recursive-errors=no --man=no ./* 2>&1",
               cwd=tmp_path) == ""


def test_service_exposure_is_at_most_4():
    report = run("systemd-analyze", "security", "--offline=true", UNIT)
    assert float(re.search(r"exposure level for vecmond.service: (\S+)", report)[1]) <= 4.0


def test_daemon_set_has_host_pids_and_the_services_capabilities():
    lines = re.findall(r"^CapabilityBoundingSet=(.*)", UNIT.read_text(), re.M)
    assert {f"CAP_{name}" for name in pod_capabilities()} == set(" ".join(lines).split())
    assert pod()["hostPID"]


def test_every_package_has_the_programs_version():
    version = run(VECMOND, "--version").split()[1]
    assert run("dpkg-parsechangelog", "-SVersion", cwd=SOURCE / "packaging").strip() == version
    assert f"Version:        {version}\n" in (SOURCE / "packaging/rpm/vecmond.spec").read_text()
    assert pod()["containers"][0]["image"] == f"vecmond:{version}"


def test_debian_package_is_complete():
    listing = run("dpkg-deb", "--contents", debian_package.package())
    assert INSTALLED <= set(re.findall(r" \.(/\S+)", listing.replace(".gz", "")))


def test_links_of_the_installed_manual_lead_to_installed_files(tmp_path):
    run("dpkg-deb", "--extract", debian_package.package(), tmp_path)
    links = [(page, path) for page in tmp_path.glob("usr/share/doc/vecmond/**/*.md")
             for path in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert any(page.name == "README.md" for page, _ in links)
    assert [(page.name, path) for page, path in links if not (page.parent / path).exists()] == []


def test_debian_package_is_lintian_clean():
    [changes] = debian_package.package().parent.glob("*.changes")
    assert run("lintian", "--fail-on=error,warning", "--tag-display-limit=0", changes) == ""


def test_tarball_has_every_file_that_a_build_or_a_test_uses():
    if not (SOURCE / ".git").exists():
        pytest.skip("this is not a git checkout")
    debian_package.package()
    [tarball] = BUILD.glob("vecmond-*.tar.gz")
    shipped = {name.partition("/")[2] for name in run("tar", "-tf", tarball).splitlines()}
    tracked = run("git", "-c", "safe.directory=*", "ls-files", cwd=SOURCE).splitlines()
    assert [name for name in tracked if name not in shipped and "/." not in f"/{name}"] == []
    assert [name for name in shipped if name.endswith((".o", ".Po", ".dirstamp"))] == []


def assert_finds_nan(folder, program, prefix=()):
    """Runs a program where the checkout cannot be seen."""
    with Sandbox(folder) as sandbox:
        workload = shutil.copy(WORKLOADS / "fploop", folder)
        assert sandbox.run("mount", "-t", "tmpfs", "gone", SOURCE).returncode == 0
        daemon = sandbox.daemon(program=program, prefix=prefix)
        sick = sandbox.start(workload, "nan")
        wait_for(lambda: daemon.findings(kind="nan", pid=sick.inner_pid), "the finding")
        assert "<html" in daemon.body("/").lower()
        assert "stays user 0" not in daemon.log
        daemon.stop()


@pytest.mark.slow
def test_fresh_clone_installs_into_another_prefix(tmp_path):
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "-c", "safe.directory=*", "clone", SOURCE, clone)
    run("autoreconf", "--install", cwd=clone)
    run("./configure", f"--prefix={prefix}", cwd=clone)
    run("make", builds.JOBS, "install", cwd=clone)
    assert run("git", "status", "--porcelain", "--untracked-files=no", cwd=clone) == ""
    shutil.rmtree(clone)

    unit = (prefix / "lib/systemd/system/vecmond.service").read_text()
    assert f"ExecStart={prefix}/bin/vecmond\n" in unit
    assert_finds_nan(tmp_path / "run", prefix / "bin/vecmond")


@pytest.mark.slow
def test_distcheck_passes_with_no_git(tmp_path):
    (tmp_path / "git").write_text(f"#!/bin/sh\ntouch {tmp_path}/git-was-run\nexit 127\n")
    (tmp_path / "git").chmod(0o755)
    run("sh", "-c", 'PATH=$0:$PATH exec "$@"', tmp_path, "make", "-C", BUILD, builds.JOBS,
        "distcheck", f"DISTCHECK_CONFIGURE_FLAGS=--with-linux-source={builds.LINUX_TOOLS}")
    assert not (tmp_path / "git-was-run").exists()


@pytest.mark.slow
def test_rpm_builds_and_keeps_edited_settings():
    # The host's libraries are in dpkg's database, not in RPM's.
    run("make", "-C", BUILD, "rpm", "RPMBUILD_FLAGS=--nodeps")
    [package] = BUILD.glob(f"packages/rpm/RPMS/{platform.machine()}/vecmond-[0-9]*.rpm")
    listing = run("rpm", "-qp", "--qf", "[%{FILENAMES} %{FILEFLAGS:fflags}\n]", package)
    flags = dict(line.split(" ") for line in listing.replace(".gz", "").splitlines())
    assert INSTALLED | {"/usr/lib/systemd/system/vecmond.service"} <= flags.keys()
    assert flags["/etc/vecmond/vecmond.conf"] == "cn"  # config, noreplace
    assert "%" not in run("rpm", "-qp", "--scripts", package)


@pytest.fixture
def image_files(tmp_path):
    """Builds the image in a store of its own, and returns a folder with its files."""
    def buildah(*arguments):
        return run("unshare", "-m", "buildah", "--storage-driver=vfs", f"--root={tmp_path}/store",
                   f"--runroot={tmp_path}/runroot", *arguments).strip()

    base = buildah("from", "scratch")
    buildah("add", base, debian_images.minimal_root(debian_images.DEBIAN_12) / "root.tar", "/")
    buildah("commit", "--rm", base, "localhost/base")
    buildah("build", "--isolation=chroot", "--pull-never", "--build-arg=BASE_IMAGE=localhost/base",
            "-t", "localhost/vecmond", "-f", SOURCE / "packaging/Containerfile", SOURCE)
    yield buildah("mount", buildah("from", "--pull-never", "localhost/vecmond"))
    shutil.rmtree(tmp_path / "store")


@pytest.mark.slow
def test_image_finds_nan_with_the_daemon_sets_privileges(tmp_path, image_files):
    assert [name for name in INSTALLED
            if "/man/" not in name and not Path(image_files + name).exists()] == []
    folder = tmp_path / "run"
    enter = """
        mkdir -p "$0$PWD" && mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" &&
        for path in /proc /sys /dev "$PWD"; do mount --rbind "$path" "$0$path"; done &&
        exec chroot "$0" "$@"
    """
    bounding_set = ",".join(["-all", *(f"+{name.lower()}" for name in pod_capabilities())])
    assert_finds_nan(folder, "/usr/bin/vecmond", prefix=(
        "unshare", "--mount", "--cgroup", "sh", "-c", enter, image_files,
        "setpriv", f"--bounding-set={bounding_set}"))
