//! The Secret `N-broker-pods`: the pod template in force, and what it was made from. With it, a newer operator restarts
//! no pod by itself, and a StatefulSet that is edited or deleted comes back as it was.
//!
//! It is no ConfigMap, because whoever can write it decides what runs beside the keyring.

use k8s_openapi::api::core::v1::{PodTemplateSpec, Secret};
use queuewright_crds::{Broker, BrokerSpec};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::metadata::{secret_child, secret_name};
use super::workload::{self, Settings};
use crate::children::{self, entry};
use crate::context::Context;
use crate::outcome::Outcome;

const SUFFIX: &str = "-pods";
const STATE: &str = "pods.json";

#[derive(Serialize, Deserialize)]
struct Pinned {
    spec: BrokerSpec,
    settings: Settings,
    template: PodTemplateSpec,
}

/// The template to run, and whether this operator would make another.
pub async fn ensure(context: &Context, broker: &Broker, settings: Settings) -> Outcome<(PodTemplateSpec, bool)> {
    let stored = context.api::<Secret>(broker.namespace()).get_opt(&secret_name(broker, SUFFIX)).await?;
    let text = stored.as_ref().and_then(|secret| entry(secret, STATE));
    let (text, pinned, is_pending) = choose(text, broker, settings);
    let secret = children::secret(secret_child(broker, SUFFIX), [(STATE, text)]);
    children::ensure_over(context, stored, secret).await?;
    Ok((pinned, is_pending))
}

/// The user has changed something that concerns the pods exactly if this operator makes different templates of what
/// they asked for then and what they ask for now.
fn choose(stored: Option<&str>, broker: &Broker, mut settings: Settings) -> (String, PodTemplateSpec, bool) {
    let stored = stored.and_then(|text| Some((text, serde_json::from_str::<Pinned>(text).ok()?)));
    settings.restarted_at = settings.restarted_at.or_else(|| stored.as_ref()?.1.settings.restarted_at.clone());
    let template = workload::template(broker, &settings);
    if let Some((text, old)) = stored
        && workload::template(&Broker { spec: old.spec, ..broker.clone() }, &old.settings) == template
    {
        let is_pending = old.template != template;
        return (text.to_owned(), old.template, is_pending);
    }
    let pinned = Pinned { spec: broker.spec.clone(), settings, template };
    (json!(pinned).to_string(), pinned.template, false)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::workload::tests::{broker, settings};

    #[test]
    fn an_older_operators_template_stays_until_the_user_changes_the_pods() {
        let (text, ..) = choose(None, &broker(json!({})), settings());
        let older = text.replace("QUEUEWRIGHT_METRICS_LISTEN", "OLDER");
        let is_kept = |spec, settings| {
            let (text, template, is_pending) = choose(Some(&older), &broker(spec), settings);
            assert_eq!([text == older, json!(template).to_string().contains("OLDER")], [is_pending; 2]);
            is_pending
        };
        assert!(is_kept(json!({}), settings()));
        assert!(is_kept(json!({"replicas": 3, "storage": {"size": "1Ti"}, "tls": {"required": false}}), settings()));
        assert!(!is_kept(json!({"podLabels": {"a": "b"}}), settings()));
        assert!(!is_kept(json!({}), Settings { image: "later".into(), ..settings() }));
        assert!(!is_kept(json!({}), Settings { restarted_at: Some("noon".into()), ..settings() }));
    }

    #[test]
    fn a_restart_is_remembered_while_there_is_no_stateful_set() {
        let first = choose(None, &broker(json!({})), Settings { restarted_at: Some("noon".into()), ..settings() });
        assert_eq!(choose(Some(&first.0), &broker(json!({})), settings()), first);
    }
}
