"""The DaemonSet under a real kubelet and containerd. The guest is the cluster's one node, and the
control plane runs on the host."""

import dataclasses
import json
import re
import shutil
from types import SimpleNamespace

import pytest

import builds
import conda
import control_plane
import lab
import machines
from cache import run
from corpus import X86
from harness import BUILD, VECMOND, WORKLOADS, Sandbox
from network import private_network

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not X86, reason="the guest is x86-64")]

# By a slower clock, or by that of a busy host, the kubelet's own chores would take all of the CPU.
NODE = dataclasses.replace(
    machines.SYSTEMD, icount=1, memory_mib=3072, network=True,
    packages=("containerd", "containernetworking-plugins", "dbus"),
    modules=(*machines.SYSTEMD.modules, "e1000", "overlay", "veth"))

KUBELET = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
           "cgroupDriver": "systemd", "makeIPTablesUtilChains": False, "resolvConf": "",
           "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock"}

CONTAINERD = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/pause:1"
cni.bin_dir = "/usr/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options.SystemdCgroup = true
"""

# It must not start before the script has loaded the modules and mounted its folder.
CONTAINERD_WAITS = "[Unit]\nConditionPathExists=/run/containerd-may-start\n"

POD_NETWORK = {"cniVersion": "1.0.0", "name": "pods", "plugins": [
    {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.2.0.0/24"}}]}

# No controller here takes a new node's taint away.
SICK_POD = {"automountServiceAccountToken": False, "tolerations": [{"operator": "Exists"}],
            "containers": [{"name": "fit", "image": "fit:1", "args": ["nan"],
                            "securityContext": {"runAsUser": 4321},
                            "resources": {"limits": {"cpu": "100m"}}}]}
DEPLOYMENT = {"apiVersion": "apps/v1", "kind": "Deployment",
              "metadata": {"name": "fit", "namespace": "prod"},
              "spec": {"selector": {"matchLabels": {"app": "fit"}},
                       "template": {"metadata": {"labels": {"app": "fit"}}, "spec": SICK_POD}}}


def make_image(folder, name, files, command):
    """Returns an archive for containerd. No registry is asked."""
    context = folder / name.partition(":")[0]
    lab.write_files(context / "root", files)
    (context / "Containerfile").write_text(
        f"FROM scratch\nCOPY root /\nENTRYPOINT {json.dumps(command)}\n")
    run("unshare", "-m", "buildah", "--storage-driver=vfs", f"--root={folder}/store",
        f"--runroot={folder}/runroot", "build", "--isolation=chroot", "--pull-never",
        "-t", f"docker-archive:{context}.tar:docker.io/library/{name}", context)
    shutil.rmtree(context)
    return context.with_suffix(".tar")


def program_image(folder, name, program):
    """Only a program and its libraries. test_packages.py has the image of the Containerfile."""
    path = f"/usr/bin/{program.name}"
    files = {path: program, **lab.ACCOUNTS, **builds.libraries("amd64", [program])}
    return make_image(folder, name, files, [path])


def node_files(folder):
    image = re.search(r"image: (\S+)", control_plane.MANIFEST.read_text())[1]
    images = [program_image(folder, image, VECMOND),
              program_image(folder, "fit:1", WORKLOADS / "fploop"),
              make_image(folder, "pause:1", {"sleep": NODE.boot_files / "busybox"},
                         ["/sleep", "1000d"])]
    return {**{f"lab/images/{each.name}": each for each in images},
            "usr/sbin/init": lab.INSIDE / "mount-root.sh",
            "usr/local/bin/kubelet": conda.environment("kubernetes-node=1.34") / "bin/kubelet",
            "lab/kubelet.json": json.dumps(KUBELET),
            "lab/kubeconfig": control_plane.kubeconfig(control_plane.ADDRESS, "/lab/api.crt"),
            "etc/containerd/config.toml": CONTAINERD,
            "etc/systemd/system/containerd.service.d/wait.conf": CONTAINERD_WAITS,
            "etc/cni/net.d/pods.conflist": json.dumps(POD_NETWORK),
            "etc/hosts": "127.0.0.1 localhost\n", "etc/resolv.conf": ""}


def deploy(cluster):
    cluster.output("apply", "-f", control_plane.MANIFEST)
    cluster.output("create", "namespace", "prod")
    cluster.create(DEPLOYMENT)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """What the node's script left, and the two pods as the API server last had them."""
    folder = tmp_path_factory.mktemp("kubernetes")
    # All that is downloaded comes before the private network.
    files = node_files(folder)
    assert control_plane.programs().exists() and NODE.systemd_root.exists()

    with private_network(control_plane.ADDRESS), Sandbox(folder / "control") as sandbox:
        plane = control_plane.ControlPlane(sandbox)
        deploy(plane)
        node = lab.boot(NODE, lab.INSIDE / "kubernetes.sh", programs=(), check=False,
                        timeout=2400, files={**files, "lab/api.crt": plane.certificate})
        node.save(BUILD / "guests/test_kubernetes")
        assert node["status"] == "0\n", node.transcript()
        [own_pod], [sick_pod] = plane.pods("vecmond"), plane.pods("prod")
    return SimpleNamespace(node=node, own_pod=own_pod, sick_pod=sick_pod)


def test_pod_passes_its_probes_and_samples_with_bpf(cluster):
    [container] = cluster.own_pod["status"]["containerStatuses"]
    assert container["ready"] and container["restartCount"] == 0
    sources = {each["name"]: each for each in cluster.node.json("sources")["sources"]}
    assert sources["registers"]["up"] and sources["registers"]["backend"] == "bpf"
    assert "stays user 0" not in cluster.node["vecmond.log"]


def test_pod_names_another_pods_nan(cluster):
    job = f"prod/{cluster.sick_pod['metadata']['name']}"
    [finding] = cluster.node.json("findings")["findings"]
    assert (finding["kind"], finding["workload"], finding["job"]) == ("nan", "prod/fit", job)
    assert (finding["uid"], finding["executable"]) == (4321, "/usr/bin/fploop")
    assert finding["site"]["symbol"].startswith("multiply_loop")
    assert cluster.node.metrics("metrics").sum("vecmond_findings_active", kind="nan",
                                               workload="prod/fit", job_id=job) == 1


def test_other_pods_account_has_its_limit_and_its_cgroups_cpu_time(cluster):
    [job] = [each for each in cluster.node.json("accounts")["jobs"]
             if each["workload"] == "prod/fit"]
    assert job["verdict"] == "sick" and job["cpu_exact"] and job["cores"] == 0.1
