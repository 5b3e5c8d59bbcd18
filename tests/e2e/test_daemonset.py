"""The DaemonSet's manifest, on a real Kubernetes API server with its controllers. No kubelet runs,
so the pod is admitted but never started."""

import json

import pytest

import conda
from harness import SOURCE, wait_for
from network import private_network

MANIFEST = SOURCE / "packaging/kubernetes/daemonset.yaml"
SERVER = "https://127.0.0.1:6443"
NODE = {"apiVersion": "v1", "kind": "Node",
        "metadata": {"name": "node1", "labels": {"kubernetes.io/os": "linux"}},
        "spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}


def start_control_plane(sandbox, programs):
    """Returns a function that runs kubectl."""
    def start(name, *arguments):
        with open(sandbox.folder / f"{name}.log", "wb") as log:
            sandbox.start(programs / name, *arguments, stdout=log, stderr=log)

    def kubectl(*arguments):
        return sandbox.run(programs / "kubectl", "--kubeconfig=kubeconfig", "--cache-dir=cache",
                           *arguments)

    (sandbox.folder / "tokens").write_text("token,admin,1,system:masters\n")
    (sandbox.folder / "kubeconfig").write_text(json.dumps({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": {
            "server": SERVER, "certificate-authority": "certificates/apiserver.crt"}}],
        "users": [{"name": "admin", "user": {"token": "token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}]}))
    assert sandbox.run("openssl", "genrsa", "-out", "accounts.key", "2048").returncode == 0
    start("etcd", "--data-dir=etcd", "--unsafe-no-fsync")
    start("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=certificates",
          "--bind-address=127.0.0.1", "--advertise-address=10.0.0.1", "--token-auth-file=tokens",
          "--authorization-mode=RBAC", "--service-cluster-ip-range=10.1.0.0/24",
          "--service-account-key-file=accounts.key", f"--service-account-issuer={SERVER}",
          "--service-account-signing-key-file=accounts.key")
    wait_for(lambda: kubectl("get", "--raw", "/readyz").returncode == 0, "the API server", step=3)
    start("kube-controller-manager", "--kubeconfig=kubeconfig", "--leader-elect=false",
          "--secure-port=0", "--controllers=daemonset,serviceaccount")
    return kubectl


@pytest.mark.slow
def test_api_server_takes_the_manifest_and_admits_a_pod_for_a_tainted_node(sandbox):
    programs = conda.environment("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd") / "bin"
    with private_network("10.0.0.1"):
        kubectl = start_control_plane(sandbox, programs)
        applied = kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", MANIFEST)
        assert applied.returncode == 0, applied.stderr

        (sandbox.folder / "node.json").write_text(json.dumps(NODE))
        assert kubectl("create", "-f", "node.json").returncode == 0
        [pod] = wait_for(lambda: json.loads(kubectl("get", "pods", "--namespace=vecmond",
                                                    "--output=json").stdout)["items"],
                         "the DaemonSet's pod", step=2)
        assert pod["spec"]["hostPID"] and "node1" in json.dumps(pod["spec"]["affinity"])

        # The check can fail: a misspelt field is refused.
        wrong = MANIFEST.read_text().replace("hostPID", "hostPid")
        (sandbox.folder / "wrong.yaml").write_text(wrong)
        assert "unknown field" in kubectl("apply", "--validate=strict", "-f", "wrong.yaml").stderr
