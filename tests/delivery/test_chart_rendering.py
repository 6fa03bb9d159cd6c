"""What `helm template` makes of the chart, with no cluster."""

import re

import pytest
import yaml

from harness import CHART, REPO, failed, succeeded
from harness.tools import helm_template, of_kind, render, tool

DIGEST = "sha256:" + "0" * 64
SPREAD = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"}
POD_VALUES = {
    "imagePullSecrets": [{"name": "registry"}],
    "priorityClassName": "123",
    "nodeSelector": {"pool": "system"},
    "tolerations": [{"key": "system", "operator": "Exists"}],
    "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
    "topologySpreadConstraints": [SPREAD],
}
MANY_VALUES = POD_VALUES | {
    "image": {"repository": "registry.example.com/queuewright", "tag": 20270102, "digest": DIGEST},
    "watchNamespaces": ["shop", "123"],
    "clusterDomain": "corp.internal",
    "replicas": 3,
    "metricsPort": 8080,
    "resources": {"limits": {"memory": "128Mi"}},
    "commonLabels": {"team": "platform", "cost-centre": "007", "on-call": "no"},
    "podLabels": {"scrape": "true"},
    "podAnnotations": {"note": "café: {{ .Release.Name }}\n# not a comment", "empty": ""},
}


def cluster_wide(objects):
    return {item["kind"] for item in objects if "namespace" not in item["metadata"]}


@pytest.mark.parametrize("values", [{}, MANY_VALUES])
def test_the_same_values_always_give_the_same_bytes(values):
    first = succeeded(helm_template(values))
    assert succeeded(helm_template(dict(reversed(values.items())))) == first
    assert succeeded(helm_template(values, "--is-upgrade", "--kube-version=1.30.0")) == first


def test_no_template_depends_on_the_cluster_the_clock_or_chance():
    unstable = (
        r"\b(lookup|now|uuidv4|shuffle|keys|rand[A-Z]\w+|gen[A-Z]\w+|Capabilities|Revision|Is(Install|Upgrade))\b"
    )
    for path in (CHART / "templates").iterdir():
        actions = re.findall(r"{{(?!-? ?/\*)(.*?)}}", path.read_text(), re.DOTALL)
        assert not [action for action in actions if re.search(unstable, action)], path


def test_an_install_needs_no_hook_webhook_or_certificate_and_owns_nothing_that_holds_data():
    objects = render()
    rights = {"ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"}
    assert {item["kind"] for item in objects} == rights | {"CustomResourceDefinition", "Deployment"}
    assert not any("helm.sh/hook" in item["metadata"].get("annotations", {}) for item in objects)


def test_the_kustomize_base_is_current():
    committed = (REPO / "deploy/kustomize/operator.yaml").read_text()
    current = succeeded(tool(REPO / "scripts/render-base"))
    assert committed == current, "run scripts/render-base >deploy/kustomize/operator.yaml"


def test_values_reach_the_operators_pods_as_they_were_written():
    objects = render(**MANY_VALUES, crds={"install": False})
    [deployment], [budget] = of_kind(objects, "Deployment"), of_kind(objects, "PodDisruptionBudget")
    pod = deployment["spec"]["template"]
    [container] = pod["spec"]["containers"]
    image = f"registry.example.com/queuewright:20270102@{DIGEST}"
    assert (deployment["spec"]["replicas"], container["image"]) == (3, image)
    assert budget["spec"]["selector"] == deployment["spec"]["selector"]
    assert {key: pod["spec"][key] for key in POD_VALUES} == POD_VALUES
    assert pod["metadata"]["annotations"] == MANY_VALUES["podAnnotations"] | {"queuewright.dev/broker-image": image}
    assert pod["metadata"]["labels"] == deployment["metadata"]["labels"] | MANY_VALUES["podLabels"]
    assert all(MANY_VALUES["commonLabels"].items() <= item["metadata"]["labels"].items() for item in objects)
    assert container["resources"]["limits"] == {"memory": "128Mi"}
    assert [(port["name"], port["containerPort"]) for port in container["ports"]] == [("metrics", 8080)]
    variables = {variable["name"]: variable.get("value") for variable in container["env"]}
    assert variables["QUEUEWRIGHT_METRICS_LISTEN"] == "0.0.0.0:8080"
    assert variables["QUEUEWRIGHT_CLUSTER_DOMAIN"] == "corp.internal"
    assert variables["QUEUEWRIGHT_WATCH_NAMESPACES"] == "123,shop"


def test_a_limited_install_has_nothing_cluster_wide_but_the_crds_unless_asked():
    objects = render(watchNamespaces=["shop", "mail"])
    assert cluster_wide(objects) == {"CustomResourceDefinition"}
    assert {role["metadata"]["namespace"] for role in of_kind(objects, "Role")} == {"shop", "mail", "operators"}
    assert cluster_wide(render(watchNamespaces=["shop"], crds={"install": False})) == set()
    with_user_roles = render(watchNamespaces=["shop"], userRoles={"install": True})
    assert cluster_wide(with_user_roles) == {"CustomResourceDefinition", "ClusterRole"}
    without = render(userRoles={"install": False})
    assert [role["metadata"]["name"] for role in of_kind(without, "ClusterRole")] == ["qw-operator"]


def test_a_release_may_watch_its_own_namespace():
    roles = of_kind(render(watchNamespaces=["operators"]), "Role")
    assert len({role["metadata"]["name"] for role in roles}) == len(roles) == 2


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"image": {"repo": "typo"}}, "repo"),
        ({"image": {"tag": 1.5}}, "tag"),
        ({"image": {"pullPolicy": "Sometimes"}}, "pullPolicy"),
        ({"defaultBroker": {"name": "Upper"}}, "defaultBroker"),
        ({"watchNamespaces": "shop,mail"}, "watchNamespaces"),
        ({"watchNamespaces": [""]}, "watchNamespaces"),
        ({"watchNamespaces": ["shop"], "defaultBroker": {"namespace": "mail"}}, "must include defaultBroker.namespace"),
        ({"crds": {"install": "false"}}, "crds"),
        ({"podLabels": {"app.kubernetes.io/name": "mine"}}, "podLabels cannot have app.kubernetes.io/name"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, cause):
    assert cause in failed(helm_template(values))


def test_the_install_page_lists_every_value():
    page = (REPO / "docs/install.md").read_text()
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert [name for name in values if not re.search(rf"^\|[^|]*`{name}[.`]", page, re.MULTILINE)] == []


def test_the_argo_cd_example_prunes_queues_only_after_applying_the_rest():
    queues = of_kind(yaml.safe_load_all((REPO / "examples/gitops/argocd.yaml").read_text()), "Application")[1]
    assert "PruneLast=true" in queues["spec"]["syncPolicy"]["syncOptions"]


def test_the_gitops_examples_give_the_chart_values_that_it_takes():
    def first(name, kind):
        return of_kind(yaml.safe_load_all((REPO / f"examples/gitops/{name}.yaml").read_text()), kind)[0]["spec"]

    argo, flux = first("argocd", "Application")["source"], first("flux", "HelmRelease")
    assert REPO / argo["path"] == REPO / flux["chart"]["spec"]["chart"] == CHART
    for values in [argo["helm"]["valuesObject"], flux["values"]]:
        assert of_kind(render(**values), "Deployment")[0]["spec"]["replicas"] == 2
