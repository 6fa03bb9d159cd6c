"""A small client for the one cluster that the tests were told to use."""

import base64
import contextlib
import json
import re
import shlex
import subprocess
import urllib.error
import urllib.request
import uuid
from functools import partial

import boto3
import pytest
from botocore.config import Config

import harness
from harness.manifests import API_VERSION

ROOT = harness.REPO
RELEASE = "queuewright-test"
# The name of the chart's Deployment, ServiceAccount and ClusterRole.
OPERATOR = f"{RELEASE}-operator"
LEASE = "queuewright-operator"
TIMEOUT = 120
UIDS = "custom-columns=:.metadata.uid"
CRDS = [f"customresourcedefinition/{plural}.queuewright.dev" for plural in ["queues", "brokers", "identities"]]
GROUPS = {
    "Queue": f"apis/{API_VERSION}",
    "Broker": f"apis/{API_VERSION}",
    "Identity": f"apis/{API_VERSION}",
    "StatefulSet": "apis/apps/v1",
    "Lease": "apis/coordination.k8s.io/v1",
    "Job": "apis/batch/v1",
    "CronJob": "apis/batch/v1",
    "NetworkPolicy": "apis/networking.k8s.io/v1",
    "PodDisruptionBudget": "apis/policy/v1",
}

# A cluster takes longer than a process, and each probe is a call to its API server.
eventually = partial(harness.eventually, patience=TIMEOUT, pause=0.2)


class ApiError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def manifest(kind, name, **spec):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}} | ({"spec": spec} if spec else {})


def conditions(resource):
    return {condition["type"]: condition for condition in resource["status"].get("conditions", [])}


def follow_advice(space, kind, name, reason, owner=""):
    """Runs the command that a stall's message ends with."""
    message = conditions(space.wait(kind, name, reason))["Stalled"]["message"]
    space.cluster.kubectl(*shlex.split(re.search(r": kubectl (.*)", message)[1].replace("NAMESPACE/NAME", owner)))
    return message


def run(*command, stdin=None):
    return harness.succeeded(subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=2 * TIMEOUT))


class Cluster:
    def __init__(self, context, image, chart, cleanup):
        self.context, self.image, self.chart, self.cleanup = context, image, chart, cleanup
        self.api = self.tunnel("proxy", "--port=0")
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def kubectl(self, *arguments, stdin=None):
        assert "delete" not in arguments or "--wait=false" in arguments, "use `remove`, whose wait cannot hang"
        return run("kubectl", "--context", self.context, *arguments, stdin=stdin)

    def remove(self, *objects, how=()):
        """Deletes whatever `kubectl get` finds by these arguments, and waits until it has gone.

        kubectl's own wait can mistake a successor of the same name for the object, and then never ends.
        """

        def uids():
            return set(self.kubectl("get", *objects, "--ignore-not-found", f"-o={UIDS}", "--no-headers").split())

        doomed = uids()
        self.kubectl("delete", *objects, *how, "--wait=false")
        eventually(lambda: not doomed & uids(), f"{objects} to go")

    def require_own_network(self):
        if self.context != "testcluster":
            pytest.skip("this test has to run inside the cluster's network, as it does on the test cluster")

    def helm(self, *arguments, stdin=None):
        return run("helm", "--kube-context", self.context, "--namespace", RELEASE, *arguments, stdin=stdin)

    def install(self, *values):
        repository, tag = self.image.rsplit(":", 1)
        settings = ",".join([f"image.repository={repository}", f"image.tag={tag}", *values])
        self.helm(
            "upgrade", "--install", RELEASE, self.chart, "--wait", f"--timeout={TIMEOUT}s", "--set-string", settings
        )
        self.finish_rollout()

    def finish_rollout(self):
        """A rollout counts as done while the operator's old pod is still stopping, and so may still lead."""
        home = Namespace(self, RELEASE)
        home.kubectl("rollout", "status", f"deployment/{OPERATOR}", f"--timeout={TIMEOUT}s")
        eventually(lambda: all("deletionTimestamp" not in pod["metadata"] for pod in home.list("Pod")), "it to go")

    def uninstall(self):
        self.helm("uninstall", RELEASE, "--wait", "--ignore-not-found")
        eventually(lambda: not Namespace(self, RELEASE).list("Pod"), "the operator to stop")
        # It lost its rights before it could give the Lease up, and the next operator would wait for that to run out.
        self.free_lease()

    def free_lease(self):
        Namespace(self, RELEASE).remove("lease", LEASE, "--ignore-not-found")

    def scale_operator(self, replicas):
        home = Namespace(self, RELEASE)
        home.kubectl("scale", f"deployment/{OPERATOR}", f"--replicas={replicas}")
        home.kubectl("rollout", "status", f"deployment/{OPERATOR}", f"--timeout={TIMEOUT}s")
        eventually(lambda: len(home.list("Pod")) == replicas, f"{replicas} operators")

    def tunnel(self, *arguments):
        """Starts a kubectl command that listens on loopback, and returns its URL."""
        process = subprocess.Popen(
            ["kubectl", "--context", self.context, *arguments], stdout=subprocess.PIPE, text=True
        )
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.terminate)
        return "http://" + re.search(r"127\.0\.0\.1:[0-9]+", process.stdout.readline())[0]

    def request(self, method, path, body=None, content_type="application/json"):
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.api}/{path}", data, {"Content-Type": content_type}, method=method)
        try:
            with self.opener.open(request, timeout=TIMEOUT) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            raise ApiError(error.code, json.load(error)["message"]) from None

    def may(self, user, verb, resource, namespace="", group="", name=""):
        resource, _, subresource = resource.partition("/")
        attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        attributes |= {"namespace": namespace, "name": name}
        review = {"kind": "SubjectAccessReview", "spec": {"user": user, "resourceAttributes": attributes}}
        return self.request("POST", "apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"]["allowed"]

    def restricted(self, name):
        """Every pod of the tests has to pass the `restricted` Pod Security level."""
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}
        self.kubectl("apply", "-f-", stdin=json.dumps(namespace))
        return Namespace(self, name)

    @contextlib.contextmanager
    def namespace(self):
        space = self.restricted(f"{RELEASE}-{uuid.uuid4().hex[:8]}")
        try:
            yield space
        finally:
            self.kubectl("delete", "namespace", space.name, "--wait=false", "--ignore-not-found")


class Namespace:
    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name

    def kubectl(self, *arguments, stdin=None):
        return self.cluster.kubectl("--namespace", self.name, *arguments, stdin=stdin)

    def remove(self, *objects, how=()):
        self.cluster.remove("--namespace", self.name, *objects, how=how)

    def path(self, kind, name="", dry_run=False):
        query = "?fieldValidation=Strict&dryRun=All" if dry_run else ""
        plural = re.sub("y$", "ie", kind.lower()) + "s"
        return f"{GROUPS.get(kind, 'api/v1')}/namespaces/{self.name}/{plural}/{name}".rstrip("/") + query

    def apply(self, *resources):
        self.kubectl("apply", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": resources}))

    def create(self, resource, dry_run=False):
        return self.cluster.request("POST", self.path(resource["kind"], dry_run=dry_run), resource)

    def patch(self, kind, name, patch, dry_run=False):
        """A list is a JSON patch, and a dict a merge patch."""
        content_type = f"application/{'json' if isinstance(patch, list) else 'merge'}-patch+json"
        return self.cluster.request("PATCH", self.path(kind, name, dry_run), patch, content_type)

    def get(self, kind, name):
        try:
            return self.cluster.request("GET", self.path(kind, name))
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    def list(self, kind):
        return self.cluster.request("GET", self.path(kind))["items"]

    def uid(self, kind, name):
        resource = self.get(kind, name)
        return resource and resource["metadata"]["uid"]

    def delete(self, kind, name, wait=True):
        uid = self.uid(kind, name)
        self.cluster.request("DELETE", self.path(kind, name))
        if wait:
            eventually(lambda: self.uid(kind, name) != uid, f"{kind} {name} to go")

    def wait(self, kind, name, reason="Ready"):
        """Returns the resource once its Ready condition gives this reason for its current generation."""

        def probe():
            resource = self.get(kind, name)
            ready = resource and conditions(resource).get("Ready")
            is_current = ready and ready["observedGeneration"] == resource["metadata"]["generation"]
            return is_current and ready["reason"] == reason and resource

        try:
            return eventually(probe, f"{kind} {name} to be {reason}")
        except AssertionError:
            columns = ":.kind,:.metadata.name,:.status.conditions[0].reason,:.status.conditions[0].message"
            print(self.kubectl("get", "queuewright", f"-o=custom-columns={columns}"), self.kubectl("get", "pods"))
            raise

    def queue(self, name, **spec):
        """Applies a Queue, and returns its client once it is Ready."""
        self.apply(manifest("Queue", name, **spec))
        self.wait("Queue", name)
        return self.sqs(f"{name}-queue")

    def events(self, kind, name):
        """The type of each of a resource's Events, by reason."""
        about = [it for it in self.list("Event") if it["involvedObject"].items() >= {("kind", kind), ("name", name)}]
        return {event["reason"]: event["type"] for event in about}

    def restart(self, broker):
        """Deletes a Broker's pod, and waits for the next one to serve."""
        self.delete("Pod", f"{broker}-broker-0")
        self.kubectl("rollout", "status", f"statefulset/{broker}-broker", f"--timeout={TIMEOUT}s")

    def broker_pods(self, broker):
        """Whether each of a Broker's pods is ready, by name."""
        pods = self.cluster.request("GET", f"{self.path('Pod')}?labelSelector=queuewright.dev/broker={broker}")["items"]
        return {
            pod["metadata"]["name"]: "deletionTimestamp" not in pod["metadata"]
            and conditions(pod).get("Ready", {}).get("status") == "True"
            for pod in pods
        }

    def lose_volumes(self, *pods):
        self.remove(*(f"pvc/data-{pod}" for pod in pods), *(f"pod/{pod}" for pod in pods))

    def secret(self, name):
        secret = eventually(lambda: self.get("Secret", name), f"Secret {name}")
        return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}

    def published(self, home, broker):
        """The ConfigMap in this namespace of a Broker whose own is `home`."""
        name = f"queuewright.{home.name}.{broker}"
        return eventually(lambda: self.get("ConfigMap", name), f"ConfigMap {name}")["data"]

    def sqs(self, secret_name):
        return Sqs(self.cluster, self.secret(secret_name))


class Sqs:
    """boto3 with nothing but the variables of one Secret, as in a pod that has read them and keeps them."""

    def __init__(self, cluster, variables):
        self.cluster, self.variables, self.url = cluster, variables, variables.get("QUEUE_URL")

    def replace(self, **variables):
        return Sqs(self.cluster, self.variables | variables)

    def client(self):
        endpoint = self.variables["AWS_ENDPOINT_URL_SQS"]
        # Only on the test cluster do the tests run inside the cluster's network.
        if self.cluster.context != "testcluster":
            service, namespace, port = re.fullmatch(r"http://(.+)\.(.+)\.svc:(.+)", endpoint).groups()
            endpoint = self.cluster.tunnel("--namespace", namespace, "port-forward", f"service/{service}", f":{port}")
        return boto3.client(
            "sqs",
            endpoint_url=endpoint,
            verify=self.variables.get("AWS_CA_BUNDLE"),
            region_name=self.variables["AWS_REGION"],
            aws_access_key_id=self.variables["AWS_ACCESS_KEY_ID"],
            aws_secret_access_key=self.variables["AWS_SECRET_ACCESS_KEY"],
            # A Service takes a moment to follow a new pod.
            config=Config(connect_timeout=2, retries={"mode": "standard", "max_attempts": 8}),
        )

    def send(self, *bodies):
        client = self.client()
        group = {"MessageGroupId": "all"} if self.url.endswith(".fifo") else {}
        for body in bodies:
            client.send_message(QueueUrl=self.url, MessageBody=body, **group)

    def drain(self):
        client, bodies = self.client(), []
        while batch := client.receive_message(QueueUrl=self.url, MaxNumberOfMessages=10).get("Messages"):
            for message in batch:
                bodies.append(message["Body"])
                client.delete_message(QueueUrl=self.url, ReceiptHandle=message["ReceiptHandle"])
        return bodies

    def attributes(self):
        return self.client().get_queue_attributes(QueueUrl=self.url, AttributeNames=["All"])["Attributes"]

    def is_refused(self):
        client = self.client()
        try:
            client.get_queue_attributes(QueueUrl=self.url, AttributeNames=["All"])
        except client.exceptions.ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] != 403:
                raise
            return True
        return False

    def queue_names(self):
        return [url.rsplit("/", 1)[1] for url in self.client().list_queues().get("QueueUrls", [])]
