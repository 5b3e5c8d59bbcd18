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


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    from browser import Browser  # Only the page's tests need Selenium.

    with Browser(tmp_path_factory.mktemp("profile")) as made:
        yield made


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.forget_login()
    chromium.driver.get("about:blank")
