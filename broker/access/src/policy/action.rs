//! The actions that a policy can name.

use super::error::{PolicyError, malformed};
use super::pattern::Pattern;

macro_rules! actions {
    ($($name:ident),* $(,)?) => {
        /// A batch call has no action of its own: it is authorised as its single form.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Action { $($name),* }

        impl Action {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// As in the API, without the `sqs:` prefix.
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }
        }
    };
}

actions! {
    AddPermission,
    CancelMessageMoveTask,
    ChangeMessageVisibility,
    CreateQueue,
    DeleteMessage,
    DeleteQueue,
    DescribeBroker,
    GetQueueAttributes,
    GetQueueUrl,
    ListDeadLetterSourceQueues,
    ListMessageMoveTasks,
    ListQueueTags,
    ListQueues,
    PurgeQueue,
    ReceiveMessage,
    RemovePermission,
    SendMessage,
    SetQueueAttributes,
    StartMessageMoveTask,
    TagQueue,
    UntagQueue,
    // Calls of our own.
    PeekMessages,
    RedriveMessages,
    RemoveMessages,
}

/// Many published policies list these beside the single forms. They are stored and, as on AWS, match no call.
const BATCH_CALLS: [&str; 3] = ["changemessagevisibilitybatch", "deletemessagebatch", "sendmessagebatch"];

impl Action {
    /// Whether no policy can give this action to a caller outside the queue's account.
    pub fn owner_only(self) -> bool {
        !matches!(
            self,
            Self::ChangeMessageVisibility
                | Self::DeleteMessage
                | Self::GetQueueAttributes
                | Self::GetQueueUrl
                | Self::ListDeadLetterSourceQueues
                | Self::PurgeQueue
                | Self::ReceiveMessage
                | Self::SendMessage
        )
    }

    /// The actions whose work this one does, so that a Deny of any of them refuses it too. A policy that was written
    /// for AWS can allow `sqs:*` and deny one of them, and must go on meaning what it did.
    pub fn involves(self) -> &'static [Self] {
        match self {
            Self::PeekMessages => &[Self::ReceiveMessage],
            Self::RemoveMessages => &[Self::DeleteMessage],
            Self::RedriveMessages => &[Self::ReceiveMessage, Self::DeleteMessage],
            Self::StartMessageMoveTask => &[Self::ReceiveMessage, Self::DeleteMessage, Self::GetQueueAttributes],
            _ => &[],
        }
    }

    /// The spelling in denials, and the one that patterns are matched against.
    pub(super) fn qualified_lowercase(self) -> String {
        format!("sqs:{}", self.name().to_ascii_lowercase())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ActionSet(u32);

const _: () = assert!(Action::ALL.len() <= u32::BITS as usize);

impl ActionSet {
    pub fn of(actions: impl IntoIterator<Item = Action>) -> Self {
        Self(actions.into_iter().fold(0, |bits, action| bits | 1 << action as u32))
    }

    pub fn contains(self, action: Action) -> bool {
        self.0 & 1 << action as u32 != 0
    }

    pub fn complement(self) -> Self {
        Self(!self.0)
    }
}

/// The actions that one entry of `Action` or `NotAction` stands for. Another service's action stands for none.
pub fn actions_matching(text: &str) -> Result<Vec<Action>, PolicyError> {
    if text != "*" && !text.contains(':') {
        return Err(malformed(format!("the action {text:?} needs a prefix, such as \"sqs:\"")));
    }
    let lowercase = text.to_ascii_lowercase();
    let pattern = Pattern::wildcards(&lowercase);
    let actions: Vec<_> =
        Action::ALL.iter().copied().filter(|action| pattern.matches(&action.qualified_lowercase())).collect();
    // A misspelt action would leave a Deny with no effect.
    let is_unknown = |name: &str| !name.contains(['*', '?']) && !BATCH_CALLS.contains(&name);
    if actions.is_empty() && lowercase.strip_prefix("sqs:").is_some_and(is_unknown) {
        return Err(malformed(format!("{text:?} is not an SQS action")));
    }
    Ok(actions)
}
