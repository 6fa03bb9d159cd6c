//! Which Broker a Queue or an Identity is on.

use kube::runtime::reflector::{ObjectRef, Store};
use queuewright_crds::{Broker, BrokerRef, Identity, Queue};
use queuewright_model::Grantee;

use crate::context::{Context, Object, Options};

pub trait Resident: Object {
    fn cache(context: &Context) -> &Store<Self>;
    /// `spec.brokerRef` and `status.broker`.
    fn references(&self) -> (Option<&BrokerRef>, Option<&str>);

    fn home(&self) -> &str {
        self.meta().namespace.as_deref().unwrap_or_default()
    }

    /// Where pods may run that use its Broker because of it.
    fn client_namespaces(&self) -> Vec<String> {
        vec![self.home().to_owned()]
    }

    /// False once a deletion that has begun should already take its access away.
    fn is_in_force(&self) -> bool;

    fn broker(&self, options: &Options) -> ObjectRef<Broker> {
        let (namespace, name) = locate(self, options);
        ObjectRef::new(name).within(namespace)
    }

    fn is_on(&self, broker: &Broker, options: &Options) -> bool {
        locate(self, options) == (broker.namespace(), broker.name())
    }

    /// Whether the broker should hold it.
    fn belongs_on(&self, broker: &Broker, options: &Options) -> bool {
        self.is_on(broker, options) && broker.allows(self.home()) && self.is_in_force()
    }

    /// Only a namespace's own default Broker is made. Any other may be about to come from Git, with its own settings.
    fn makes_its_broker(&self, options: &Options) -> bool {
        self.references().0.is_none()
            && options.default_broker_namespace.is_none()
            && locate(self, options) == (self.home(), &options.default_broker_name)
    }
}

impl Resident for Queue {
    fn cache(context: &Context) -> &Store<Self> {
        &context.cache.queues
    }

    fn references(&self) -> (Option<&BrokerRef>, Option<&str>) {
        (self.spec.broker_ref.as_ref(), self.status.as_ref().and_then(|status| status.broker.as_deref()))
    }

    fn client_namespaces(&self) -> Vec<String> {
        let of_service_account = |grantee| match grantee {
            Grantee::ServiceAccount(account) => Some(account.namespace),
            Grantee::Identity(_) | Grantee::Queue(_) => None,
        };
        self.grantees().filter_map(of_service_account).chain([self.home().to_owned()]).collect()
    }

    /// While it is being deleted, its finalizer has the say.
    fn is_in_force(&self) -> bool {
        true
    }
}

impl Resident for Identity {
    fn cache(context: &Context) -> &Store<Self> {
        &context.cache.identities
    }

    fn references(&self) -> (Option<&BrokerRef>, Option<&str>) {
        (self.spec.broker_ref.as_ref(), self.status.as_ref().and_then(|status| status.broker.as_deref()))
    }

    /// Someone else's finalizer does not keep a key alive.
    fn is_in_force(&self) -> bool {
        self.metadata.deletion_timestamp.is_none()
    }
}

/// The form of `status.broker`.
pub fn describe(broker: &ObjectRef<Broker>) -> String {
    format!("{}/{}", broker.namespace.as_deref().unwrap_or_default(), broker.name)
}

fn locate<'a>(resident: &'a impl Resident, options: &'a Options) -> (&'a str, &'a str) {
    match resident.references() {
        (Some(stated), _) => (stated.namespace.as_deref().unwrap_or(resident.home()), &stated.name),
        // Following a changed default would leave messages and keys behind.
        (None, settled) => settled.and_then(|settled| settled.split_once('/')).unwrap_or((
            options.default_broker_namespace.as_deref().unwrap_or(resident.home()),
            &options.default_broker_name,
        )),
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::{Value, json};

    use super::*;

    fn place(spec: Value, status: Value, flags: &[&str]) -> (String, bool) {
        let queue = json!({"metadata": {"name": "q", "namespace": "shop"}, "spec": spec, "status": status});
        let queue: Queue = serde_json::from_value(queue).unwrap();
        let options = Options::parse_from([&["operator", "--broker-image=image"], flags].concat());
        (describe(&queue.broker(&options)), queue.makes_its_broker(&options))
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
