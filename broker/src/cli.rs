//! The command line.

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing_subscriber::EnvFilter;

use crate::serve;

/// Amazon SQS for your own Kubernetes cluster, or for one machine.
#[derive(Parser)]
#[command(name = "queuewright", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How to write the log, which goes to standard error
    #[arg(long, global = true, env = "QUEUEWRIGHT_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// What to log: a level, or a list such as `info,openraft=debug`
    #[arg(long, global = true, env = "QUEUEWRIGHT_LOG", default_value = "info,openraft=off", value_name = "FILTER")]
    log: String,
}

#[derive(Subcommand)]
enum Command {
    /// Run a broker
    Serve(serve::Args),
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn run() -> ExitCode {
    match Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("queuewright: {error:#}");
            ExitCode::FAILURE
        }
    }
}

impl Cli {
    fn run(self) -> anyhow::Result<()> {
        let log =
            tracing_subscriber::fmt().with_env_filter(EnvFilter::try_new(&self.log)?).with_writer(std::io::stderr);
        match self.log_format {
            LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).with_target(false).init(),
            LogFormat::Json => log.json().init(),
        }
        // Each long poll and each segment is an open file, and the usual soft limit is only 1,024.
        let most = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().max_blocking_threads(64).build()?;
        let result = match self.command {
            Command::Serve(args) => runtime.block_on(serve::run(args)),
        };
        runtime.shutdown_background();
        result
    }
}
