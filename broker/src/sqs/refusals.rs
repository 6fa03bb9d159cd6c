//! The state machine's refusals, in SQS's words.

use queuewright_control::Pressure;
use queuewright_model::{Owner, limits};
use queuewright_replication::Error as NodeError;
use queuewright_state::Refusal;
use queuewright_wire::{Error, ErrorKind};

pub fn unavailable(error: NodeError) -> Error {
    ErrorKind::ServiceUnavailable.with(match error {
        NodeError::Pressure(Pressure::Disk) => {
            "The broker's disk is nearly full. Receive and delete messages, or grow its volume."
        }
        NodeError::Pressure(Pressure::Memory) => {
            "The broker is near its memory limit. Receive and delete messages, or raise the limit."
        }
        _ => "The broker is stopping, or cannot reach a majority of its replicas. Try again.",
    })
}

pub fn managed_by(owner: &Owner) -> String {
    format!("This queue is managed by the Queue manifest {owner}. Change that manifest instead.")
}

pub fn no_such_resource(parameter: &str) -> Error {
    ErrorKind::ResourceNotFound
        .with(format!("The resource that you specified for the {parameter} parameter doesn't exist."))
}

/// For refusals whose text does not quote the request. Each action words the others itself.
pub fn explain(refusal: &Refusal) -> Error {
    match refusal {
        Refusal::NoSuchQueue => Error::no_such_queue(),
        Refusal::DeletedRecently => ErrorKind::QueueDeletedRecently
            .with("You must wait 60 seconds after deleting a queue before you can create another with the same name."),
        Refusal::TooManyQueues => {
            ErrorKind::OverLimit.with(format!("A broker holds at most {} queues.", limits::QUEUES))
        }
        Refusal::TooManyTags => {
            Error::invalid(format!("Too many tags added for queue. The limit is {}.", limits::TAGS))
        }
        Refusal::Managed(owner) => ErrorKind::UnsupportedOperation.with(managed_by(owner)),
        Refusal::ThroughputLimitNeedsGroupScope => ErrorKind::InvalidAttributeValue.with(
            "Invalid value for the parameter FifoThroughputLimit. Reason: To set FifoThroughputLimit to \
             perMessageGroupId, the DeduplicationScope must be messageGroup.",
        ),
        Refusal::OverQuota => ErrorKind::OverLimit.with(
            "The queue is at its limits.maxMessages or limits.maxBytes. Receive and delete messages, or raise it.",
        ),
        Refusal::TooManyInFlight => ErrorKind::OverLimit
            .with(format!("The maximum number of in flight messages ({}) is reached.", limits::IN_FLIGHT_MESSAGES)),
        Refusal::NotADeadLetterQueue => Error::invalid("Source queue must be configured as a Dead Letter Queue."),
        Refusal::NoSuchDestination => no_such_resource("DestinationArn"),
        Refusal::DestinationOfOtherType => {
            Error::invalid("The source and destination queues must be of the same type.")
        }
        Refusal::MoveRunning => Error::invalid(
            "There is already a task running. Only one active task is allowed for a source queue arn at a given time.",
        ),
        Refusal::TooManyMoves => ErrorKind::OverLimit
            .with(format!("At most {} move tasks can be active at once.", limits::ACTIVE_MOVE_TASKS)),
        Refusal::NoSuchMove => ErrorKind::ResourceNotFound.with("Task does not exist."),
        Refusal::MoveNotRunning => Error::invalid("Only active tasks can be cancelled."),
        other => ErrorKind::Internal.with(format!("The request was refused: {other:?}.")),
    }
}
