//! A data directory: the log's folder and, with no cluster, what would be Secrets.
//!
//! ```text
//! shard-0/                                 the log of the one Raft group
//! keyring
//! credentials/root.env
//! credentials/NAMESPACE/NAME-queue.env and NAME-identity.env
//! peers                                    the other replicas, for when the log is too damaged to say
//! ```

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use queuewright_keyring::{Keyring, generate_access_key};
use queuewright_model::{AccessKey, Owner};
use sha2::{Digest, Sha256};

use crate::env_file;
use crate::secrecy::SealedSecrets;

pub const DEFAULT: &str = "queuewright-data";
/// In the log's folder: the region and account that were last served.
pub const ACCOUNT: &str = "account";

pub fn shard(data_dir: &Path) -> PathBuf {
    data_dir.join("shard-0")
}

/// Replaces a file that only this user can read, so that a crash leaves the old one or the new one.
pub fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    if fs::read_to_string(path).is_ok_and(|current| current == text) {
        return Ok(());
    }
    let save = || {
        let directory = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
        DirBuilder::new().mode(0o700).recursive(true).create(directory)?;
        let draft = path.with_added_extension("draft");
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        File::open(directory)?.sync_all()
    };
    save().with_context(|| format!("cannot write {}", path.display()))
}

pub fn write_env(path: &Path, variables: &[(&str, String)]) -> anyhow::Result<()> {
    write(path, &env_file::to_text(variables))
}

pub fn read_if_there(path: &Path) -> anyhow::Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

pub fn usual_keyring(data_dir: &Path) -> PathBuf {
    data_dir.join("keyring")
}

/// A keyring is made only for a data directory that holds nothing, and only in its default place.
pub fn keyring(named: Option<&Path>, data_dir: &Path, has_data: bool) -> anyhow::Result<Keyring> {
    let path = named.map_or_else(|| usual_keyring(data_dir), Path::to_owned);
    match read_if_there(&path)? {
        Some(text) => text.parse().with_context(|| format!("{} is not a keyring", path.display())),
        None if has_data || named.is_some() => {
            bail!(
                "the keyring {} is missing. Put it back, or name it with --keyring: stored messages cannot be read without it",
                path.display()
            )
        }
        None => {
            let keyring = Keyring::generate();
            write(&path, &keyring.to_text()).map(|()| keyring)
        }
    }
}

fn key_proof_path(data_dir: &Path) -> PathBuf {
    shard(data_dir).join("key-proof")
}

/// Keeps a copy of what proves a keyring right, so that a wrong one is refused before the log is written to.
pub fn save_key_proof(data_dir: &Path, sealed: &SealedSecrets) -> anyhow::Result<()> {
    let json = serde_json::to_string(sealed)?;
    write(&key_proof_path(data_dir), &(hex::encode(Sha256::digest(&json)) + &json))
}

/// Empty if it is missing or damaged. The log has the original, which is checked in any case.
pub fn key_proof(data_dir: &Path) -> SealedSecrets {
    let text = fs::read(key_proof_path(data_dir)).unwrap_or_default();
    let (checksum, json) = text.split_at_checked(64).unwrap_or_default();
    let sound = hex::encode(Sha256::digest(json)).as_bytes() == checksum;
    serde_json::from_slice(json).ok().filter(|_| sound).unwrap_or_default()
}

/// `kind` is `queue` or `identity`, as in the name of the Secret that a cluster would have.
pub fn env_path(data_dir: &Path, owner: &Owner, kind: &str) -> PathBuf {
    // A resource's name may be nearly as long as a file's, which leaves no room for the suffix.
    let file = match owner.name.len() {
        ..=230 => format!("{}-{kind}.env", owner.name),
        _ => format!("{}/{}-{kind}.env", &owner.name[..200], &owner.name[200..]),
    };
    data_dir.join("credentials").join(&owner.namespace).join(file)
}

const ROOT_ENV: &str = "credentials/root.env";

pub fn root_variables(data_dir: &Path) -> anyhow::Result<Option<BTreeMap<String, String>>> {
    Ok(read_if_there(&data_dir.join(ROOT_ENV))?.as_deref().map(env_file::parse))
}

/// The root key that this data directory keeps, made if there is none. Its file gets today's endpoint.
pub fn root_key(data_dir: &Path, endpoint: &str, region: &str) -> anyhow::Result<AccessKey> {
    let path = data_dir.join(ROOT_ENV);
    let key = match root_variables(data_dir)? {
        None => generate_access_key(),
        Some(variables) => {
            let value = |name| {
                let found = variables.get(name).filter(|value| !value.is_empty());
                found.cloned().with_context(|| format!("{} has no {name}", path.display()))
            };
            AccessKey { id: value("AWS_ACCESS_KEY_ID")?, secret: value("AWS_SECRET_ACCESS_KEY")? }
        }
    };
    write_env(&path, &key.environment(endpoint, region))?;
    tracing::info!("to use the root key, run: set -a; . {}; set +a", path.display());
    Ok(key)
}

/// Renames a folder of the data directory, durably.
pub fn rename(data_dir: &Path, from: &Path, to: &Path) -> anyhow::Result<()> {
    let renamed = fs::rename(from, to).and_then(|()| File::open(data_dir)?.sync_all());
    renamed.with_context(|| format!("cannot rename {}", from.display()))
}
