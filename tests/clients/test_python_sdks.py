"""Current boto3, and botocore 1.29, which speaks Query."""

from pathlib import Path

import pytest

from harness import installed

TOUR = Path(__file__).parent / "programs/sdk_tour.py"


@pytest.mark.parametrize("stop", ["drain", "visibility", "redrive", "attributes", "errors"])
@pytest.mark.parametrize(("environment", "protocol"), [("venv", "json"), ("venv-query", "query")])
def test_tour(run, environment, protocol, stop):
    assert run(installed(f"{environment}/bin/python"), TOUR, stop).strip() == protocol
