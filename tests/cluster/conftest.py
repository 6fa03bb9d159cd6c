"""Installs the chart once, and gives each test a namespace."""

import contextlib
import os

import pytest
from kube import RELEASE, Cluster, manifest, run
from operators import Operator

from harness import CHART

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    context, image = os.environ.get("QUEUEWRIGHT_TEST_CONTEXT"), os.environ.get("QUEUEWRIGHT_TEST_IMAGE")
    if not (context and image):
        pytest.exit("use tests/cluster/run, or set QUEUEWRIGHT_TEST_CONTEXT and QUEUEWRIGHT_TEST_IMAGE", returncode=2)
    chart = CHART
    if os.environ.get("QUEUEWRIGHT_TEST_PACKAGED_CHART"):
        folder = tmp_path_factory.mktemp("chart")
        run("helm", "package", chart, "--destination", folder)
        [chart] = folder.iterdir()
    with contextlib.ExitStack() as cleanup:
        cluster = Cluster(context, image, chart, cleanup)
        cluster.restricted(RELEASE)
        cleanup.callback(cluster.uninstall)
        cluster.install()
        yield cluster


@pytest.fixture
def space(cluster):
    with cluster.namespace() as space:
        yield space


@pytest.fixture(scope="module")
def shared(cluster):
    """A namespace whose default Broker already runs, for tests that only need Queues with names of their own."""
    with cluster.namespace() as space:
        space.apply(manifest("Queue", "first"))
        space.wait("Queue", "first")
        yield space


@pytest.fixture(scope="module")
def without_the_charts_operator(cluster):
    """Stops it for the rest of the module."""
    cluster.require_own_network()
    cluster.scale_operator(0)
    yield
    cluster.scale_operator(1)


@pytest.fixture
def operator(cluster, without_the_charts_operator, tmp_path):
    """Makes operators that run as processes."""
    made = []

    def make(*flags, **options):
        made.append(Operator(cluster, tmp_path, *flags, **options))
        return made[-1]

    yield make
    for started in filter(lambda it: it.process, made):
        started.kill()
        print(started.log.read_text()[-4000:])
    cluster.free_lease()
