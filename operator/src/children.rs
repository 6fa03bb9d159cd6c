//! Makes a child object match, without touching one that is someone else's or one that already matches.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use kube::api::{DeleteParams, ObjectMeta, PostParams, Preconditions};
use kube::runtime::reflector::{ObjectRef, Store};
use queuewright_crds::{API_VERSION, Amount};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::context::{Context, OPERATOR, Object};
use crate::outcome::{NotReady, Outcome};

pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// Shows that a field is no longer wanted, which looking for the wanted fields cannot.
const DIGEST: &str = "queuewright.dev/digest";

/// The labels of every child. None is copied from its resource, so that no GitOps tool takes the child for its own.
pub fn labels() -> BTreeMap<String, String> {
    [(MANAGED_BY, OPERATOR), ("app.kubernetes.io/name", "queuewright")]
        .map(|(key, value)| (key.into(), value.into()))
        .into()
}

/// For a child that outlives its resource.
pub fn unowned(resource: &impl Object, name: String) -> ObjectMeta {
    ObjectMeta { name: Some(name), namespace: resource.namespace(), labels: Some(labels()), ..ObjectMeta::default() }
}

/// For a child that is deleted with its resource.
pub fn owned(resource: &impl Object, name: String) -> ObjectMeta {
    let owner = resource.owner_ref(&()).map(|mut owner| {
        owner.controller = Some(true);
        vec![owner]
    });
    ObjectMeta { owner_references: owner, ..unowned(resource, name) }
}

pub fn secret<'a>(metadata: ObjectMeta, entries: impl IntoIterator<Item = (&'a str, String)>) -> Secret {
    let data = entries.into_iter().map(|(key, value)| (key.to_owned(), ByteString(value.into_bytes()))).collect();
    Secret { metadata, data: Some(data), ..Secret::default() }
}

/// An entry of a Secret, if it holds some text.
pub fn entry<'a>(secret: &'a Secret, key: &str) -> Option<&'a str> {
    str::from_utf8(&secret.data.as_ref()?.get(key)?.0).ok().filter(|text| !text.is_empty())
}

/// Returns the object as it now stands.
pub async fn ensure<K: Object>(context: &Context, cache: &Store<K>, mut desired: K) -> Outcome<K> {
    let digest = Sha256::digest(to_json(&desired).to_string());
    desired.annotations_mut().insert(DIGEST.into(), hex::encode(&digest[..8]));
    let (api, name) = (context.api::<K>(&desired.namespace().unwrap_or_default()), desired.name_any());
    let live = match cache.get(&ObjectRef::from_obj(&desired)) {
        Some(cached) => K::clone(&cached),
        // The cache has only objects with our label, and may lag.
        None => match api.get_opt(&name).await? {
            Some(live) => live,
            None => return Ok(api.create(&PostParams::default(), &desired).await?),
        },
    };
    check_ours(&live)?;
    if contains(&to_json(&live), &to_json(&desired)) {
        return Ok(live);
    }
    // Others' labels, annotations and finalizers stay, and the version makes the write fail if `live` is old.
    let wanted = std::mem::replace(desired.meta_mut(), live.meta().clone());
    desired.labels_mut().extend(wanted.labels.unwrap_or_default());
    desired.annotations_mut().extend(wanted.annotations.unwrap_or_default());
    desired.meta_mut().owner_references = wanted.owner_references;
    Ok(api.replace(&name, &PostParams::default(), &desired).await?)
}

/// Deletes a child that is no longer wanted, if it is there.
pub async fn remove<K: Object>(context: &Context, cache: &Store<K>, namespace: &str, name: &str) -> Outcome {
    let Some(live) = cache.get(&ObjectRef::new(name).within(namespace)).filter(|live| check_ours(&**live).is_ok())
    else {
        return Ok(());
    };
    let this_one = Preconditions { uid: live.uid(), resource_version: None };
    match context.api::<K>(namespace).delete(name, &DeleteParams::background().preconditions(this_one)).await {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        result => Ok(result.map(drop)?),
    }
}

/// For kinds that are easier to read as JSON than as nested structs.
pub fn with_spec<K: Object>(metadata: ObjectMeta, spec: Value) -> K {
    serde_json::from_value(json!({"metadata": metadata, "spec": spec})).expect("the spec has the shape of its kind")
}

/// A child's name says which resource it belongs to, so it is enough that the operator made it.
pub fn check_ours<K: Object>(live: &K) -> Outcome {
    let (kind, name) = (K::kind(&()), live.name_any());
    let is_ours = match live.owner_references().iter().find(|owner| owner.controller == Some(true)) {
        Some(controller) => controller.api_version == API_VERSION,
        None => live.labels().get(MANAGED_BY).is_some_and(|manager| manager == OPERATOR),
    };
    if !is_ours {
        let advice = format!("Remove it, or hand it over with the label {MANAGED_BY}={OPERATOR}");
        return Err(NotReady::stalled(
            "ObjectNotOurs",
            format!("{kind} {name} was not made by the operator. {advice}"),
        ));
    }
    if live.meta().deletion_timestamp.is_some() {
        return Err(NotReady::retrying("ObjectTerminating", format!("The old {kind} {name} is still being deleted")));
    }
    Ok(())
}

fn to_json(object: &impl Object) -> Value {
    serde_json::to_value(object).expect("an object is plain data")
}

/// Whether `live` has all of `desired`. The API server adds defaults, and respells quantities.
fn contains(live: &Value, desired: &Value) -> bool {
    let same_quantity = |key: &str, live: &Value, desired: &Value| {
        let read = |value: &Value| Amount::from(value.as_str()?).quantity();
        ["cpu", "memory", "storage"].contains(&key) && read(desired).is_some() && read(live) == read(desired)
    };
    match (live, desired) {
        (_, Value::Object(fields)) => {
            fields.iter().all(|(key, value)| contains(&live[key], value) || same_quantity(key, &live[key], value))
        }
        (Value::Array(live), Value::Array(desired)) => {
            live.len() == desired.len() && live.iter().zip(desired).all(|(live, desired)| contains(live, desired))
        }
        _ => live == desired,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_and_respelt_quantities_are_not_drift_but_edits_are() {
        let desired = json!({"ports": [{"port": 1}], "limits": {"cpu": "0.5"}, "value": "01"});
        let live = json!({"ports": [{"port": 1, "protocol": "TCP"}], "limits": {"cpu": "500m"}, "value": "01", "x": 1});
        assert!(contains(&live, &desired));
        for (key, edit) in [
            ("ports", json!([{"port": 2}])),
            ("ports", json!([{"port": 1}, {"port": 2}])),
            ("limits", json!({"cpu": "1"})),
            ("limits", json!(null)),
            ("value", json!("1")),
        ] {
            let mut edited = live.clone();
            edited[key] = edit;
            assert!(!contains(&edited, &desired), "{edited}");
        }
    }
}
