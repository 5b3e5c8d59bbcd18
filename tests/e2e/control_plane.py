"""Kubernetes's API server and controllers, from conda-forge. They use fixed ports, so start them in
a private_network() that has ADDRESS."""

import json

import conda
from harness import SOURCE, wait_for

MANIFEST = SOURCE / "packaging/kubernetes/daemonset.yaml"
ADDRESS = "10.0.2.2"  # By which a QEMU guest reaches its host's loopback.


def programs():
    """The first call downloads them, which a private network cannot."""
    return conda.environment("kubernetes-server=1.34", "kubernetes-client=1.34", "etcd") / "bin"


def kubeconfig(host, authority):
    return json.dumps({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": f"https://{host}:6443",
                                                  "certificate-authority": str(authority)}}],
        "users": [{"name": "admin", "user": {"token": "token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}]})


class ControlPlane:
    """It ends with its sandbox."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.certificate = sandbox.folder / "certificates/apiserver.crt"
        (sandbox.folder / "tokens").write_text("token,admin,1,system:masters\n")
        (sandbox.folder / "kubeconfig").write_text(kubeconfig("127.0.0.1", self.certificate))
        assert sandbox.run("openssl", "genrsa", "-out", "accounts.key", "2048").returncode == 0

        self._start("etcd", "--data-dir=etcd", "--unsafe-no-fsync")
        self._start("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
                    "--cert-dir=certificates", "--bind-address=127.0.0.1",
                    f"--advertise-address={ADDRESS}", "--token-auth-file=tokens",
                    "--authorization-mode=RBAC", "--service-cluster-ip-range=10.1.0.0/24",
                    "--service-account-key-file=accounts.key", "--service-account-issuer=test",
                    "--service-account-signing-key-file=accounts.key")
        wait_for(lambda: self.kubectl("get", "--raw", "/readyz").returncode == 0, "the API server",
                 step=3)
        common = "--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0"
        self._start("kube-controller-manager", *common,
                    "--controllers=daemonset,deployment,replicaset,serviceaccount")
        self._start("kube-scheduler", *common)

    def _start(self, name, *arguments):
        with open(self.sandbox.folder / f"{name}.log", "wb") as log:
            self.sandbox.start(programs() / name, *arguments, stdout=log, stderr=log)

    def kubectl(self, *arguments):
        return self.sandbox.run(programs() / "kubectl", "--kubeconfig=kubeconfig",
                                "--cache-dir=cache", *arguments)

    def output(self, *arguments):
        """That of a kubectl command, which must succeed."""
        result = self.kubectl(*arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def create(self, *objects):
        (self.sandbox.folder / "objects.json").write_text("\n".join(map(json.dumps, objects)))
        self.output("create", "-f", "objects.json")

    def pods(self, namespace):
        return json.loads(self.output("get", "pods", "-n", namespace, "--output=json"))["items"]
