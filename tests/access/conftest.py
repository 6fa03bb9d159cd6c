from contextlib import ExitStack

import pytest
from api_server import ApiServer
from deployment import Deployment
from sidecar import Sidecar

from harness import unique


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One replica, shared by the tests of one worker, each of which uses names of its own."""
    folder = tmp_path_factory.mktemp
    with ApiServer(folder("api")) as api, Deployment(folder("shared"), api) as deployment:
        deployment.prepare()
        yield deployment.launch()


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def api(tmp_path_factory, cleanup):
    return cleanup.enter_context(ApiServer(tmp_path_factory.mktemp("api")))


@pytest.fixture
def deploy(tmp_path_factory, cleanup, api):
    """Starts a Broker for one test alone."""

    def start(*flags, replicas=1, keyring=None, variables=None):
        deployment = cleanup.enter_context(Deployment(tmp_path_factory.mktemp("own"), api, *flags))
        if keyring:
            (deployment.secrets / "keyring").write_bytes(keyring.read_bytes())
        for _ in range(replicas):
            deployment.prepare().variables = variables or {}
        return deployment.launch()

    return start


@pytest.fixture
def new_sidecar(tmp_path_factory, cleanup):
    def start(deployment, account, *flags, url=None, ca=None):
        folder, token = tmp_path_factory.mktemp("sidecar"), deployment.api.token(f"shop/{account}")
        url, ca = url or deployment.first.https, ca or deployment.certificate.ca
        return cleanup.enter_context(Sidecar(folder, url, ca, token, *flags))

    return start


@pytest.fixture
def name():
    """For a queue, and for whoever uses it."""
    return unique()
