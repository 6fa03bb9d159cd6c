use std::process::ExitCode;

/// Bodies pass through in large, short-lived buffers, which the system allocator would map and unmap each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    queuewright::cli::run()
}
