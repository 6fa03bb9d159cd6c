//! `queuewright backup` and `queuewright restore`.

mod place;
mod restore;
mod save;

use std::path::PathBuf;

use anyhow::{Context, ensure};

pub use self::restore::{Args as RestoreArgs, put_in_place, run as restore, unpack};
pub use self::save::{Args as BackupArgs, run as save};

#[derive(clap::Args)]
struct Passphrase {
    /// Protects the keyring inside the backup. Prefer the variable or a file, since other users can read a flag
    #[arg(long, env = "QUEUEWRIGHT_PASSPHRASE", hide_env_values = true, required_unless_present = "passphrase_file")]
    passphrase: Option<String>,
    /// A file that holds it
    #[arg(long, env = "QUEUEWRIGHT_PASSPHRASE_FILE", conflicts_with = "passphrase", value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
}

impl Passphrase {
    fn read(&self) -> anyhow::Result<String> {
        let text = match &self.passphrase_file {
            Some(path) => std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?,
            None => self.passphrase.clone().unwrap_or_default(),
        };
        ensure!(!text.trim_start_matches('\u{feff}').trim().is_empty(), "the passphrase is empty");
        Ok(text)
    }
}
