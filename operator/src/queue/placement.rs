//! Which Broker a Queue is on.

use kube::runtime::reflector::ObjectRef;
use queuewright_crds::{Broker, Queue};

use crate::context::Options;

pub fn broker_of(queue: &Queue, options: &Options) -> ObjectRef<Broker> {
    let (namespace, name) = locate(queue, options);
    ObjectRef::new(name).within(namespace)
}

pub fn is_on(queue: &Queue, broker: &Broker, options: &Options) -> bool {
    locate(queue, options) == (broker.namespace(), broker.name())
}

/// Only a namespace's own default Broker is made. Any other may be about to come from Git, with settings of its own.
pub fn is_made_on_demand(queue: &Queue, options: &Options) -> bool {
    queue.spec.broker_ref.is_none()
        && options.default_broker_namespace.is_none()
        && locate(queue, options) == (queue.namespace(), &options.default_broker_name)
}

/// The form of `status.broker`.
pub fn describe(broker: &ObjectRef<Broker>) -> String {
    format!("{}/{}", broker.namespace.as_deref().unwrap_or_default(), broker.name)
}

fn locate<'a>(queue: &'a Queue, options: &'a Options) -> (&'a str, &'a str) {
    if let Some(reference) = &queue.spec.broker_ref {
        return (reference.namespace.as_deref().unwrap_or(queue.namespace()), &reference.name);
    }
    // Following a changed default would leave the queue's messages behind.
    let settled = queue.status.as_ref().and_then(|status| status.broker.as_deref()?.split_once('/'));
    settled.unwrap_or((
        options.default_broker_namespace.as_deref().unwrap_or(queue.namespace()),
        &options.default_broker_name,
    ))
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::{Value, json};

    use super::*;

    fn place(spec: Value, status: Value, flags: &[&str]) -> (String, bool) {
        let queue = json!({"metadata": {"name": "q", "namespace": "shop"}, "spec": spec, "status": status});
        let queue = serde_json::from_value(queue).unwrap();
        let options = Options::parse_from([&["operator", "--broker-image=image"], flags].concat());
        (describe(&broker_of(&queue, &options)), is_made_on_demand(&queue, &options))
    }

    #[test]
    fn only_the_default_broker_of_a_queues_own_namespace_is_made() {
        let (none, shared) = (|| json!({}), ["--default-broker-name=main", "--default-broker-namespace=platform"]);
        assert_eq!(place(none(), none(), &[]), ("shop/default".into(), true));
        assert_eq!(place(none(), none(), &shared), ("platform/main".into(), false));
        assert_eq!(place(json!({"brokerRef": {"name": "default"}}), none(), &[]), ("shop/default".into(), false));
    }

    #[test]
    fn a_queue_stays_put_when_the_default_changes() {
        let placed = place(json!({}), json!({"broker": "shop/default"}), &["--default-broker-name=main"]);
        assert_eq!(placed, ("shop/default".into(), false));
    }
}
