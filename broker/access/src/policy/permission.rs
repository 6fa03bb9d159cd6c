//! AddPermission and RemovePermission, as edits of a queue's policy text.

use std::mem;

use queuewright_model::is_account_id;

use super::caller::root_arn;
use super::document::FIRST_VERSION;
use super::json::Json;
use super::statement::{Holder, MAX_ACTIONS};
use super::{Action, Policy, PolicyError};

const MAX_LABEL_CHARS: usize = 80;

/// Its text is SQS's message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PermissionError {
    #[error(
        "Value {0} for parameter Label is invalid. Reason: Must be 1 to {MAX_LABEL_CHARS} alphanumeric characters, \
         hyphens or underscores."
    )]
    InvalidLabel(String),
    #[error("Value {0} for parameter Label is invalid. Reason: Already exists.")]
    LabelExists(String),
    #[error("Value {0} for parameter Label is invalid. Reason: can't find label.")]
    LabelNotFound(String),
    #[error("Value [{}] for parameter PrincipalId is invalid. Reason: Unable to verify.", .0.join(", "))]
    InvalidAccounts(Vec<String>),
    #[error("The request must contain the parameter Actions.")]
    NoActions,
    #[error("{0} Actions were found, maximum allowed is {MAX_ACTIONS}.")]
    TooManyActions(usize),
    #[error(
        "Value SQS:{0} for parameter ActionName is invalid. Reason: Only the queue owner is allowed to invoke this \
         action."
    )]
    OwnerOnlyAction(String),
    #[error(
        "Value SQS:{0} for parameter ActionName is invalid. Reason: Please refer to the appropriate WSDL for a list \
         of valid actions."
    )]
    UnknownAction(String),
    #[error("Invalid value for the parameter Policy. Reason: {0}.")]
    Policy(#[from] PolicyError),
}

impl PermissionError {
    /// Whether the code is OverLimit. Otherwise it is InvalidParameterValue.
    pub fn is_over_limit(&self) -> bool {
        matches!(self, Self::TooManyActions(_) | Self::Policy(PolicyError::OverLimit { .. }))
    }
}

/// The queue's policy with one more Allow. [`Policy::parse_resource`] accepts the result.
pub fn add_permission(
    current: Option<&str>,
    queue_arn: &str,
    label: &str,
    account_ids: &[String],
    actions: &[String],
) -> Result<String, PermissionError> {
    check_label(label)?;
    check_actions(actions)?;
    if account_ids.is_empty() || !account_ids.iter().all(|id| is_account_id(id)) {
        return Err(PermissionError::InvalidAccounts(account_ids.to_vec()));
    }

    let mut policy = match current {
        Some(text) => Json::parse(text)?,
        None => Json::object([
            ("Version", FIRST_VERSION.into()),
            ("Id", Json::Text(format!("{queue_arn}/SQSDefaultPolicy"))),
        ]),
    };
    let mut statements = take_statements(&mut policy);
    if statements.iter().any(|statement| has_label(statement, label)) {
        return Err(PermissionError::LabelExists(label.into()));
    }
    let partition = queue_arn.split(':').nth(1).unwrap_or("aws");
    let principals = Json::one_or_list(account_ids.iter().map(|id| root_arn(partition, id)));
    statements.push(Json::object([
        ("Sid", label.into()),
        ("Effect", "Allow".into()),
        ("Principal", Json::object([("AWS", principals)])),
        ("Action", Json::one_or_list(actions.iter().map(|action| format!("SQS:{action}")))),
        ("Resource", queue_arn.into()),
    ]));
    with_statements(policy, statements)
}

/// The queue's policy without the statement of that `Sid`, or `None` if no statement is left.
pub fn remove_permission(current: Option<&str>, label: &str) -> Result<Option<String>, PermissionError> {
    let not_found = || PermissionError::LabelNotFound(label.into());
    let mut policy = Json::parse(current.ok_or_else(not_found)?)?;
    let (removed, kept): (Vec<_>, Vec<_>) =
        take_statements(&mut policy).into_iter().partition(|statement| has_label(statement, label));
    if removed.is_empty() {
        return Err(not_found());
    }
    (!kept.is_empty()).then(|| with_statements(policy, kept)).transpose()
}

fn check_label(label: &str) -> Result<(), PermissionError> {
    let is_valid = (1..=MAX_LABEL_CHARS).contains(&label.len())
        && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_valid { Ok(()) } else { Err(PermissionError::InvalidLabel(label.into())) }
}

fn check_actions(names: &[String]) -> Result<(), PermissionError> {
    match names.len() {
        0 => return Err(PermissionError::NoActions),
        1..=MAX_ACTIONS => {}
        count => return Err(PermissionError::TooManyActions(count)),
    }
    for name in names.iter().filter(|name| *name != "*") {
        match Action::ALL.iter().find(|action| action.name().eq_ignore_ascii_case(name)) {
            None => return Err(PermissionError::UnknownAction(name.clone())),
            Some(action) if action.owner_only() => return Err(PermissionError::OwnerOnlyAction(name.clone())),
            Some(_) => {}
        }
    }
    Ok(())
}

fn has_label(statement: &Json, label: &str) -> bool {
    statement.get("Sid").is_some_and(|sid| sid.text("Sid").is_ok_and(|sid| sid == label))
}

fn take_statements(policy: &mut Json) -> Vec<Json> {
    match policy.get_mut("Statement") {
        Some(Json::List(statements)) => mem::take(statements),
        Some(only) => vec![only.clone()],
        None => Vec::new(),
    }
}

fn with_statements(mut policy: Json, statements: Vec<Json>) -> Result<String, PermissionError> {
    if let Some(slot) = policy.get_mut("Statement") {
        *slot = Json::List(statements);
    } else if let Json::Object(fields) = &mut policy {
        fields.push(("Statement".into(), Json::List(statements)));
    }
    Ok(Policy::compile(policy, Holder::Queue)?.text().to_owned())
}
