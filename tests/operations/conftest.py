from contextlib import ExitStack

import pytest

from harness.cluster import Cluster


@pytest.fixture
def new_cluster(tmp_path_factory):
    """Makes clusters that have their secrets, and no replica yet."""
    with ExitStack() as clusters:
        yield lambda *flags: clusters.enter_context(Cluster(tmp_path_factory.mktemp("cluster"), *flags))


@pytest.fixture
def cluster(new_cluster):
    return new_cluster()
