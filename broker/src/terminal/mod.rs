//! Writing for people and for scripts. Whatever came from a message or a server goes through here, and stays text.

mod table;
mod text;
mod units;

use std::io::{self, IsTerminal, Write};

use anyhow::Context;
use serde::Serialize;

pub use self::table::{Column, Table};
pub use self::text::{excerpt, line, lines};
pub use self::units::{age, bytes, count, number};
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct Output {
    /// A table for people, or one JSON document for scripts
    #[arg(short, long, env = "QUEUEWRIGHT_OUTPUT", default_value = "table", ignore_case = true)]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Output {
    pub fn is_json(&self) -> bool {
        self.output == Format::Json
    }

    /// The whole result of a command, in the one form or the other.
    pub fn result(&self, document: impl Serialize, sentence: &str) -> anyhow::Result<()> {
        if self.is_json() { print(&(json(document) + "\n")) } else { say(sentence) }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct Consent {
    /// Do not ask first
    #[arg(short, long, value_parser = clap::builder::BoolishValueParser::new())]
    yes: bool,
}

impl Consent {
    pub fn is_given(&self) -> bool {
        self.yes
    }

    /// `deed` reads as in "delete 3 messages from jobs".
    pub fn ask(&self, deed: &str) -> anyhow::Result<()> {
        if self.yes {
            return Ok(());
        }
        if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            return Err(Exit::Usage.because(format!("this would {deed}. With no terminal to ask at, it needs --yes")));
        }
        write!(io::stderr(), "This will {}. Go on? [y/N] ", line(deed))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        anyhow::ensure!(["y", "yes"].contains(&&*answer.trim().to_lowercase()), "nothing was changed");
        Ok(())
    }
}

/// To standard output, made safe and with a line end.
pub fn say(sentence: &str) -> anyhow::Result<()> {
    print(&(lines(sentence) + "\n"))
}

/// To standard output. `text` has been made safe.
pub fn print(text: &str) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            Err(Exit::ReaderLeft.because("the output is closed"))
        }
        result => result.context("cannot write the output"),
    }
}

/// To standard error, which may be closed.
pub fn note(text: &str) {
    // A progress bar may be on this line.
    let _ = console::Term::stderr().is_term().then(|| console::Term::stderr().clear_line());
    let _ = writeln!(io::stderr(), "{}", lines(text));
}

pub fn json(value: impl Serialize) -> String {
    text::within_json(serde_json::to_string(&value).expect("a result is plain data"))
}

/// In columns, if standard output is a terminal.
pub fn width() -> Option<usize> {
    console::Term::stdout().size_checked().map(|(_, columns)| columns.into())
}
