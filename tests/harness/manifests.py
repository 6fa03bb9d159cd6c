"""Our resources, as `serve --queues` and Kubernetes read them."""

from functools import partial

API_VERSION = "queuewright.dev/v1alpha1"


def manifest(kind: str, name: str, /, *, namespace: str | None = None, **spec) -> dict:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}


in_shop = partial(manifest, namespace="shop")
