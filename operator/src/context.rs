//! What the reconcilers share.

use std::fmt::Debug;
use std::net::SocketAddr;
use std::sync::Arc;

use k8s_openapi::NamespaceResourceScope;
use kube::runtime::reflector::{ObjectRef, Store};
use kube::{Api, Client, Resource};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::broker::Tenures;
use crate::directory::Directory;
use crate::drift::Admitted;
use crate::events::Events;
use crate::metrics::Metrics;
use crate::names;
use crate::queue::Doomed;
use crate::watches::{Cache, Namespaces, Wake};

pub const OPERATOR: &str = "queuewright-operator";

/// Turns Queue, Broker and Identity resources into running brokers.
#[derive(Debug, clap::Parser)]
#[command(version)]
pub struct Options {
    /// The image of a new Broker that names none
    #[arg(long, env = "QUEUEWRIGHT_BROKER_IMAGE")]
    pub broker_image: String,
    /// The Broker of a Queue or Identity that has no brokerRef
    #[arg(long, env = "QUEUEWRIGHT_DEFAULT_BROKER_NAME", default_value = "default")]
    pub default_broker_name: String,
    /// That Broker's namespace. Without it, each namespace has its own, which is made on demand
    #[arg(long, env = "QUEUEWRIGHT_DEFAULT_BROKER_NAMESPACE")]
    pub default_broker_namespace: Option<String>,
    /// The cluster's DNS domain, for the full names in Brokers' HTTPS certificates
    #[arg(long, env = "QUEUEWRIGHT_CLUSTER_DOMAIN", default_value = "cluster.local", value_parser = names::domain)]
    pub cluster_domain: String,
    /// Work only in these namespaces, with rights in them alone. Without it, work in all
    #[arg(
        long,
        env = "QUEUEWRIGHT_WATCH_NAMESPACES",
        value_name = "A,B",
        default_value = "",
        hide_default_value = true
    )]
    pub watch_namespaces: Namespaces,
    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, env = "QUEUEWRIGHT_METRICS_LISTEN", default_value = "0.0.0.0:9325")]
    pub metrics_listen: SocketAddr,
    /// Its name in the Lease, which no other running operator may have. With it, a restart does not wait for the Lease
    #[arg(long, env = "QUEUEWRIGHT_POD_NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub pod_name: Option<String>,
}

pub struct Context {
    pub client: Client,
    pub options: Options,
    pub cache: Cache,
    pub wake: Wake,
    pub directory: Directory,
    pub doomed: Doomed,
    pub admitted: Admitted,
    pub tenures: Tenures,
    pub events: Events,
    pub metrics: Metrics,
}

impl Context {
    pub fn new(client: Client, options: Options, cache: Cache, wake: Wake, metrics: Metrics) -> Self {
        let events = Events::start(client.clone(), options.pod_name.as_deref(), metrics.events_dropped.clone());
        let (directory, doomed, admitted, tenures) = Default::default();
        Self { client, options, cache, wake, directory, doomed, admitted, tenures, events, metrics }
    }

    pub fn api<K: Object>(&self, namespace: &str) -> Api<K> {
        Api::namespaced(self.client.clone(), namespace)
    }
}

/// The cache's copy of an object.
pub fn cached<K: Object>(cache: &Store<K>, namespace: &str, name: &str) -> Option<Arc<K>> {
    cache.get(&ObjectRef::new(name).within(namespace))
}

/// Any namespaced kind that the operator reads or writes.
pub trait Object: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Data {}

impl<K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Data> Object for K {}

pub trait Data: Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static> Data for T {}
