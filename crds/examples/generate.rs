//! Rewrites the CRDs, the chart's copy of them and the reference page.

use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    queuewright_crds::generated::files().into_iter().try_for_each(|(path, text)| fs::write(root.join(path), text))
}
