//! The committed copies of generated files.

use std::fs;
use std::path::Path;

use queuewright_crds::generated;

#[test]
fn no_generated_file_is_stale() {
    for (path, text) in generated::files() {
        let committed = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(&path));
        let is_current = committed.is_ok_and(|committed| committed.replace("\r\n", "\n") == text);
        assert!(is_current, "{path} is stale: run `cargo run -p queuewright-crds --example generate`");
    }
}

/// A plain `kubectl apply` keeps a copy in an annotation, which holds 256 KiB.
#[test]
fn the_definitions_are_small_enough_for_a_plain_apply() {
    for definition in generated::definitions() {
        assert!(definition.to_string().len() < 128 << 10);
    }
}
