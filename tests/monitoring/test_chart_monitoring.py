"""What the chart renders from its `monitoring` values."""

import json

import pytest
import yaml
from prometheus import ALERTS, DASHBOARD, alerts_in, promtool

from harness import failed, succeeded
from harness.tools import helm_template, of_kind, render

ON = {"enabled": True}


def rendered(kind: str, monitoring: dict, **values) -> list[dict]:
    return of_kind(render(monitoring=monitoring, crds={"install": False}, **values), kind)


def test_nothing_needs_another_operators_resources_unless_it_is_asked_for():
    output = succeeded(helm_template({"crds": {"install": False}}))
    assert "kind: Deployment" in output and "monitoring.coreos.com" not in output and "grafana" not in output


def test_the_monitors_find_brokers_wherever_they_may_be_and_the_operator():
    monitoring = {"podMonitors": ON, "labels": {"release": "prometheus"}}
    brokers, operator = rendered("PodMonitor", monitoring)
    assert brokers["metadata"]["labels"]["release"] == operator["metadata"]["labels"]["release"] == "prometheus"
    assert brokers["spec"]["namespaceSelector"] == {"any": True}
    limited, _ = rendered("PodMonitor", monitoring, watchNamespaces=["shop"])
    assert limited["spec"]["namespaceSelector"] == {"matchNames": ["shop"]}

    pod = rendered("Deployment", {})[0]["spec"]["template"]
    assert operator["spec"]["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    ports = [port["name"] for port in pod["spec"]["containers"][0]["ports"]]
    assert operator["spec"]["podMetricsEndpoints"][0]["port"] in ports


def test_the_rules_are_the_tested_ones_and_can_be_changed_one_by_one(tmp_path):
    (rules,) = rendered("PrometheusRule", {"alerts": ON})
    assert alerts_in(rules["spec"]) == ALERTS

    changed = {"for": "1h", "labels": {"severity": "critical", "team": "shop"}}
    overrides = {"QueuewrightQueueStalled": changed, "QueuewrightDiskSlow": {"enabled": False}}
    (rules,) = rendered("PrometheusRule", {"alerts": ON | {"labels": {"team": "platform"}, "overrides": overrides}})
    found = alerts_in(rules["spec"])
    assert set(ALERTS) - set(found) == {"QueuewrightDiskSlow"}
    assert found.pop("QueuewrightQueueStalled") == ALERTS["QueuewrightQueueStalled"] | changed
    for name, rule in found.items():
        assert rule["labels"] == ALERTS[name]["labels"] | {"team": "platform"}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules["spec"]))
    promtool("check", "rules", tmp_path / "rules.yaml")


def test_the_dashboard_goes_where_grafana_looks():
    (holder,) = rendered("ConfigMap", {"dashboard": ON | {"namespace": "grafana"}})
    assert (holder["metadata"]["namespace"], holder["metadata"]["labels"]["grafana_dashboard"]) == ("grafana", "1")
    assert json.loads(holder["data"]["queuewright.json"]) == DASHBOARD


@pytest.mark.parametrize(
    ("monitoring", "cause"),
    [
        ({"alerts": ON | {"overrides": {"DiskSlow": {"for": "1h"}}}}, 'there is no alert "DiskSlow"'),
        ({"alerts": {"overrides": {"QueuewrightDiskSlow": {"threshold": 1}}}}, "threshold"),
        ({"podMonitors": {"interval": "5m"}}, "interval"),
    ],
)
def test_a_value_that_would_do_nothing_or_harm_is_refused(monitoring, cause):
    assert cause in failed(helm_template({"monitoring": monitoring}))
