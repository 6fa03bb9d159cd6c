//! Makes a child object match, without touching one that is someone else's or one that already matches.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ObjectMeta, PostParams, Preconditions};
use kube::runtime::reflector::Store;
use kube::{Api, ResourceExt};
use queuewright_crds::API_VERSION;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::context::{Context, OPERATOR, Object, cached};
use crate::drift;
use crate::outcome::{NotReady, Outcome};

pub const NOT_OURS: &str = "ObjectNotOurs";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// Shows that a label or a chosen value is no longer wanted, which a comparison cannot.
const DIGEST: &str = "queuewright.dev/digest";
const STATED_LABELS: &str = "queuewright.dev/stated-labels";
const STATED_ANNOTATIONS: &str = "queuewright.dev/stated-annotations";

type Pairs = BTreeMap<String, String>;

/// The labels of every child. None is copied from its resource, so that no GitOps tool takes the child for its own.
pub fn labels() -> Pairs {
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

/// Adds the labels and annotations that a resource asks for, and notes their keys so that they can be taken off again.
pub fn with_stated(mut metadata: ObjectMeta, labels: Option<&Pairs>, annotations: Option<&Pairs>) -> ObjectMeta {
    for (note, stated) in [(STATED_LABELS, labels), (STATED_ANNOTATIONS, annotations)] {
        let keys: Vec<_> = stated.into_iter().flat_map(Pairs::keys).map(String::as_str).collect();
        metadata.annotations.get_or_insert_default().extend((!keys.is_empty()).then(|| (note.into(), keys.join(","))));
    }
    metadata.labels.get_or_insert_default().extend(labels.cloned().unwrap_or_default());
    metadata.annotations.get_or_insert_default().extend(annotations.cloned().unwrap_or_default());
    metadata
}

/// The cache has only objects with our label, and may lag.
pub async fn find<K: Object>(context: &Context, cache: &Store<K>, namespace: &str, name: &str) -> Outcome<Option<K>> {
    match cached(cache, namespace, name) {
        Some(copy) => Ok(Some(K::clone(&copy))),
        None => Ok(context.api(namespace).get_opt(name).await?),
    }
}

/// Returns the object as it now stands.
pub async fn ensure<K: Object>(context: &Context, cache: &Store<K>, desired: K) -> Outcome<K> {
    let live = find(context, cache, &desired.namespace().unwrap_or_default(), &desired.name_any()).await?;
    ensure_over(context, live, desired).await
}

/// For a `desired` that was worked out from `live`. A second look could find another object, or none.
pub async fn ensure_over<K: Object>(context: &Context, live: Option<K>, mut desired: K) -> Outcome<K> {
    let digest = digest(&to_json(&desired));
    desired.annotations_mut().insert(DIGEST.into(), digest);
    let (namespace, name) = (desired.namespace().unwrap_or_default(), desired.name_any());
    let (api, params) = (context.api::<K>(&namespace), PostParams::default());
    let wanted = to_json(&desired);
    let written = |answer: kube::Result<K>| {
        answer.inspect(|stored| context.admitted.note(&to_json(stored), &wanted)).map_err(refused)
    };
    let Some(live) = live else {
        return written(api.create(&params, &desired).await);
    };
    check_ours(&live)?;
    let found = to_json(&live);
    if drift::matches(&found, &wanted) || context.admitted.explains(&found, &wanted) {
        return Ok(live);
    }
    if live.owner_references() != desired.owner_references() {
        check_owner_stays(context, &desired).await?;
    }
    if found["immutable"] == true {
        delete(context, &live, DeleteParams::background()).await?;
        return written(api.create(&params, &desired).await);
    }
    *desired.meta_mut() = merged(live.meta().clone(), desired.meta().clone());
    written(api.replace(&name, &params, &desired).await)
}

pub fn digest(value: &Value) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..8])
}

/// The cache may not show yet that the owner is being deleted with `--cascade=orphan`. A child that took it for its
/// owner now would be deleted with it after all.
pub async fn check_owner_stays(context: &Context, child: &impl Object) -> Outcome {
    let Some(owner) = child.owner_references().first() else { return Ok(()) };
    let kind = ApiResource::from_gvk(&GroupVersionKind::from(owner.clone()));
    let namespace = child.namespace().unwrap_or_default();
    let api = Api::<DynamicObject>::namespaced_with(context.client.clone(), &namespace, &kind);
    match api.get_opt(&owner.name).await?.map(|live| live.metadata) {
        Some(ObjectMeta { uid: Some(uid), deletion_timestamp: None, .. }) if uid == owner.uid => Ok(()),
        _ => Err(NotReady::outdated()),
    }
}

/// Others' labels, annotations and finalizers stay, and the version makes the write fail if `live` is old.
fn merged(mut live: ObjectMeta, wanted: ObjectMeta) -> ObjectMeta {
    let (labels, annotations) = (live.labels.get_or_insert_default(), live.annotations.get_or_insert_default());
    let [stated_labels, stated_annotations] = [STATED_LABELS, STATED_ANNOTATIONS].map(|note| annotations.remove(note));
    for (pairs, stated, wanted) in
        [(labels, stated_labels, wanted.labels), (annotations, stated_annotations, wanted.annotations)]
    {
        stated.unwrap_or_default().split(',').for_each(|key| drop(pairs.remove(key)));
        pairs.extend(wanted.unwrap_or_default());
    }
    ObjectMeta { owner_references: wanted.owner_references, ..live }
}

/// An object that is invalid will be so the next time too.
fn refused(error: kube::Error) -> NotReady {
    match error {
        kube::Error::Api(status) if status.is_invalid() => NotReady::stalled(
            "ObjectRefused",
            format!(
                "Kubernetes refused an object made from this spec. Mend the setting that it names: {}",
                status.message
            ),
        ),
        other => other.into(),
    }
}

/// Deletes a child that is no longer wanted, if it is there.
pub async fn remove<K: Object>(context: &Context, cache: &Store<K>, namespace: &str, name: &str) -> Outcome {
    match cached(cache, namespace, name).filter(|live| check_ours(&**live).is_ok()) {
        Some(live) => delete(context, &*live, DeleteParams::background()).await,
        None => Ok(()),
    }
}

/// Deletes this very object, and no later one of its name.
pub async fn delete<K: Object>(context: &Context, live: &K, params: DeleteParams) -> Outcome {
    let params = params.preconditions(Preconditions { uid: live.uid(), resource_version: None });
    match context.api::<K>(&live.namespace().unwrap_or_default()).delete(&live.name_any(), &params).await {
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
        let advice = format!(
            "Give this resource another name. Or, if nothing needs it, remove it or hand it over with the label \
             {MANAGED_BY}={OPERATOR}"
        );
        return Err(NotReady::stalled(NOT_OURS, format!("{kind} {name} was not made by the operator. {advice}")));
    }
    if live.meta().deletion_timestamp.is_some() {
        return Err(NotReady::retrying("ObjectTerminating", format!("The old {kind} {name} is still being deleted")));
    }
    Ok(())
}

fn to_json(object: &impl Object) -> Value {
    serde_json::to_value(object).expect("an object is plain data")
}
