import pytest

from cgroup_node import Node, cgroup_tree
from harness import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    with Sandbox(tmp_path) as made:
        yield made


@pytest.fixture
def node(tmp_path):
    with cgroup_tree("jobs") as (top, path), Sandbox(tmp_path) as made:
        yield Node(made, top, path)
