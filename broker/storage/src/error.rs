//! Faults of the disk. After any of these the process must stop: nothing is ever repaired silently.

use std::io;
use std::sync::Arc;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("another process is using this data directory")]
    Locked,
    #[error("{file} is damaged: {what}")]
    Damaged { file: String, what: String },
    /// Sound data that this build cannot follow. Unlike damage, it is never a reason to rebuild a replica.
    #[error("{file} needs a newer queuewright: {what}")]
    TooNew { file: String, what: String },
    #[error("cannot use {file}: {error}")]
    Io { file: String, error: Arc<io::Error> },
    #[error("the log is closed")]
    Closed,
}

impl Error {
    pub fn damaged(file: &str, what: impl ToString) -> Self {
        Self::Damaged { file: file.to_owned(), what: what.to_string() }
    }

    pub fn too_new(file: &str, what: impl ToString) -> Self {
        Self::TooNew { file: file.to_owned(), what: what.to_string() }
    }

    /// For bytes that have passed their checksum, and so are as some other build wrote them. Postcard's `Display`
    /// gives one word, such as "Pop", and only its `Debug` has the cause.
    pub fn undecodable(file: &str, error: impl std::fmt::Debug) -> Self {
        Self::too_new(file, format!("this build cannot decode it ({error:?})"))
    }
}

pub(crate) trait InFile<T> {
    fn in_file(self, file: &str) -> Result<T>;
}

impl<T> InFile<T> for io::Result<T> {
    fn in_file(self, file: &str) -> Result<T> {
        self.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::damaged(file, "it is cut short"),
            io::ErrorKind::NotFound => Error::damaged(file, "it is missing"),
            _ => Error::Io { file: file.to_owned(), error: Arc::new(error) },
        })
    }
}
