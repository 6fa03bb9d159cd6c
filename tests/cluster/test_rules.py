"""The table of accepted and rejected examples, against the real API server."""

import re

import pytest
import yaml
from kube import API_VERSION, ROOT, ApiError


def rows():
    def repeat(found):
        return "".join(found[1].replace("#", str(index)) for index in range(int(found[2])))

    text = (ROOT / "crds/tests/rules.yaml").read_text(encoding="utf-8")
    table = yaml.safe_load(re.sub(r"<([^<>]+)\*([0-9]+)>", repeat, text))
    return [pytest.param(kind, row, id=f"{kind}-{row['field']}") for kind in table for row in table[kind]]


def resource(kind, row, value):
    result = {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": "example"}}
    for field, content in {**row.get("with", {}), row["field"]: value}.items():
        if content is not None:
            *parents, key = field.split(".")
            target = result
            for parent in parents:
                target = target.setdefault(parent, {})
            target[key] = content
    return result


@pytest.fixture(scope="module")
def space(cluster):
    """Its quota refuses every pod, so that stored examples start none."""
    with cluster.namespace() as space:
        space.apply(
            {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": {"pods": 0}}}
        )
        yield space


@pytest.mark.parametrize(("kind", "row"), rows())
def test_the_api_server_accepts_and_rejects_what_the_table_says(space, kind, row):
    def submit(value):
        if "from" in row:
            # A patch, because the operator's writes to the status would make a whole replacement conflict.
            spec = resource(kind, row, value).get("spec", {})
            space.patch(kind, "example", [{"op": "replace", "path": "/spec", "value": spec}], dry_run=True)
        else:
            space.create(resource(kind, row, value), dry_run=True)

    if "from" in row:
        space.create(resource(kind, row, row["from"]))
    try:
        for value in row["accepts"]:
            submit(value)
        for value in row["rejects"]:
            with pytest.raises(ApiError) as refusal:
                submit(value)
                pytest.fail(f"{value!r} was accepted")
            assert row["field"] in str(refusal.value), value
            assert row.get("message", "") in str(refusal.value), value
    finally:
        if "from" in row:
            space.delete(kind, "example")
