"""The DaemonSet's manifest, on a real Kubernetes API server with its controllers. A kubelet runs
its pod in tests/guests/test_kubernetes.py."""

import json

import pytest

import control_plane
from control_plane import MANIFEST, ControlPlane
from harness import wait_for
from network import private_network

NODE = {"apiVersion": "v1", "kind": "Node",
        "metadata": {"name": "node1", "labels": {"kubernetes.io/os": "linux"}},
        "spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}


@pytest.mark.slow
def test_api_server_takes_the_manifest_and_admits_a_pod_for_a_tainted_node(sandbox):
    control_plane.programs()
    with private_network(control_plane.ADDRESS):
        cluster = ControlPlane(sandbox)
        cluster.output("apply", "--validate=strict", "--warnings-as-errors", "-f", MANIFEST)
        cluster.create(NODE)
        [pod] = wait_for(lambda: cluster.pods("vecmond"), "the DaemonSet's pod", step=2)
        assert pod["spec"]["hostPID"] and "node1" in json.dumps(pod["spec"]["affinity"])

        # The check can fail: a misspelt field is refused.
        wrong = MANIFEST.read_text().replace("hostPID", "hostPid")
        (sandbox.folder / "wrong.yaml").write_text(wrong)
        refused = cluster.kubectl("apply", "--validate=strict", "-f", "wrong.yaml")
        assert "unknown field" in refused.stderr
