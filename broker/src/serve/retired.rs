//! Keeping a replaced cluster from serving. After a recovery or a restore, volumes that were given up for lost may
//! come back, and enough of them would make a second broker behind the same endpoint.

use std::path::Path;
use std::time::Duration;

use queuewright_replication::Node;

use crate::data_dir;

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub fn is_retired(node: &Node, list: Option<&Path>) -> anyhow::Result<bool> {
    let (Some(list), Some(id)) = (list, node.status().cluster_id) else { return Ok(false) };
    let text = data_dir::read_if_there(list)?.unwrap_or_default().to_ascii_lowercase();
    Ok(text.contains(&id))
}

/// Returns once the list says that the cluster is retired, or that it is not.
pub async fn until(retired: bool, node: &Node, list: Option<&Path>) -> anyhow::Result<()> {
    while is_retired(node, list)? != retired {
        tokio::time::sleep(LOOK_EVERY).await;
    }
    Ok(())
}
