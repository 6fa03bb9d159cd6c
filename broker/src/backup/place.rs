//! Where backups lie: one file or a folder of them, on this machine or in an S3-compatible store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt};

const EXTENSION: &str = ".qwbackup";
const PREFIX: &str = "backup-";
/// Sorts by time.
const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%.3fZ";

pub struct Place {
    pub store: Arc<dyn ObjectStore>,
    path: Path,
    is_folder: bool,
    /// What goes before a path to make it a location again.
    root: String,
}

pub fn aws_variables() -> BTreeMap<String, String> {
    let text =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    text.filter(|(name, _)| name.starts_with("AWS_")).collect()
}

impl Place {
    /// A location is one backup if it ends in `.qwbackup` or is a file that exists, and otherwise a folder.
    pub fn open(location: &str, variables: &BTreeMap<String, String>) -> anyhow::Result<Self> {
        let is_folder = !location.ends_with(EXTENSION);
        if let Some(rest) = location.strip_prefix("s3://") {
            let (bucket, path) = rest.split_once('/').unwrap_or((rest, ""));
            return Ok(Self {
                store: s3(bucket, variables)?,
                path: Path::parse(path)?,
                is_folder,
                root: format!("s3://{bucket}/"),
            });
        }
        if let Some((scheme, _)) = location.split_once("://") {
            bail!("backups go to a path or to s3://bucket/path, not to {scheme}://");
        }
        let file = without_parent_steps(&std::path::absolute(location)?)?;
        let store = Arc::new(LocalFileSystem::new().with_fsync(true));
        Ok(Self {
            store,
            path: Path::from_absolute_path(&file)?,
            is_folder: is_folder && !file.is_file(),
            root: "/".to_owned(),
        })
    }

    pub fn is_folder(&self) -> bool {
        self.is_folder
    }

    pub fn describe(&self, path: &Path) -> String {
        format!("{}{path}", self.root)
    }

    pub fn path_for_new(&self) -> Path {
        match self.is_folder {
            true => {
                self.path.clone().join(format!("{PREFIX}{}{EXTENSION}", jiff::Timestamp::now().strftime(TIME_FORMAT)))
            }
            false => self.path.clone(),
        }
    }

    /// Oldest first. Only names that we gave count, so that `--keep` deletes nothing else.
    pub async fn backups(&self) -> anyhow::Result<Vec<Path>> {
        if !self.is_folder {
            return Ok(vec![self.path.clone()]);
        }
        let is_ours = |path: &Path| {
            let time = path.filename().and_then(|name| name.strip_prefix(PREFIX)?.strip_suffix(EXTENSION));
            time.is_some_and(|time| jiff::civil::DateTime::strptime(TIME_FORMAT, time).is_ok())
        };
        let listed = self.store.list_with_delimiter(Some(&self.path)).await.context("cannot list the backups")?;
        let mut paths: Vec<Path> = listed.objects.into_iter().map(|object| object.location).filter(is_ours).collect();
        paths.sort();
        Ok(paths)
    }

    /// Leaves `keep` backups, and among them the one just made, whatever the clock said.
    pub async fn prune(&self, keep: usize, just_made: &Path) -> anyhow::Result<()> {
        let older = self.backups().await?.into_iter().rev().filter(|other| other != just_made);
        for old in older.skip(keep - 1) {
            self.store.delete(&old).await.with_context(|| format!("cannot delete {}", self.describe(&old)))?;
        }
        Ok(())
    }
}

/// An object's path cannot hold `..`, and the file may not exist yet, so only its existing part can be resolved.
fn without_parent_steps(path: &std::path::Path) -> anyhow::Result<std::path::PathBuf> {
    let existing = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(path);
    Ok(existing.canonicalize()?.components().chain(path.strip_prefix(existing)?.components()).collect())
}

fn s3(bucket: &str, variables: &BTreeMap<String, String>) -> anyhow::Result<Arc<dyn ObjectStore>> {
    let value = |name: &str| variables.get(name).map(|value| value.trim());
    let has_credentials = ["AWS_ACCESS_KEY_ID", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI"]
        .into_iter()
        .any(|name| value(name).is_some());
    let may_ask_the_host = !value("AWS_EC2_METADATA_DISABLED").is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
    ensure!(has_credentials || may_ask_the_host, "the store needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    let plain_http =
        value("AWS_ENDPOINT_URL_S3").or(value("AWS_ENDPOINT_URL")).is_some_and(|url| url.starts_with("http://"));
    // A whole backup is one download, so only silence may time out.
    let client = ClientOptions::new().with_timeout_disabled().with_read_timeout(Duration::from_secs(120));
    let client = client.with_allow_http(plain_http).with_no_system_certificates(plain_http);
    let settings =
        variables.iter().filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value.trim())));
    let builder = settings.fold(AmazonS3Builder::new().with_client_options(client), |builder, (key, value)| {
        builder.with_config(key, value)
    });
    Ok(Arc::new(builder.with_bucket_name(bucket).build()?))
}
