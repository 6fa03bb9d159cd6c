//! What a Broker's Service and NetworkPolicy must meet.

use super::pods::metadata;
use super::{Form, NAMESPACE};
use crate::broker::Broker;
use crate::network::{ServiceOptions, ServiceType};

type Rule = super::Rule<Broker>;

/// CEL's own `isCIDR` is newer than Kubernetes 1.30.
const CIDR: Form = Form {
    description: "address ranges such as 10.0.0.0/8 or 2001:db8::/32",
    pattern: "^(((25[0-5]|(2[0-4]|1[0-9]|[1-9])?[0-9])[.]){3}(25[0-5]|(2[0-4]|1[0-9]|[1-9])?[0-9])/(3[0-2]|[12]?[0-9])\
              |[0-9A-Fa-f]*:[0-9A-Fa-f:]+/(12[0-8]|(1[01]|[1-9])?[0-9]))$",
    max_chars: 43,
};
const NAMESPACES: Form = Form { description: "namespaces", ..NAMESPACE };

pub(super) fn rules() -> Vec<Rule> {
    let mut rules = vec![
        list("spec.service.loadBalancerSourceRanges", &CIDR),
        only_with("loadBalancerSourceRanges", &[ServiceType::LoadBalancer], |it| {
            it.load_balancer_source_ranges.is_some()
        }),
        only_with("externalTrafficPolicy", &[ServiceType::NodePort, ServiceType::LoadBalancer], |it| {
            it.external_traffic_policy.is_some()
        }),
        list("spec.networkPolicy.clientNamespaces", &NAMESPACES),
        list("spec.networkPolicy.clientCidrs", &CIDR),
        list("spec.networkPolicy.metricsNamespaces", &NAMESPACES),
    ];
    rules.extend(metadata("spec.service.labels", "spec.service.annotations"));
    rules
}

fn list(field: &str, form: &Form) -> Rule {
    Rule::each(field, &format!("must be a list of {}", form.description), &form.cel("it"), form.matcher())
}

fn only_with(field: &str, types: &'static [ServiceType], is_set: fn(&ServiceOptions) -> bool) -> Rule {
    let names: Vec<_> = types.iter().map(|kind| format!("{kind:?}")).collect();
    Rule::on_resource(
        &format!("spec.service.{field}"),
        format!("needs the type {}", names.join(" or ")),
        format!(
            "!has(self.spec.service) || !has(self.spec.service.{field}) \
             || has(self.spec.service.type) && self.spec.service.type in {names:?}"
        ),
        move |broker| {
            broker.spec.service.as_ref().is_none_or(|it| !is_set(it) || types.contains(&it.kind.unwrap_or_default()))
        },
    )
}
