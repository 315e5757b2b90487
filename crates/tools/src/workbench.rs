//! Carries out tool calls and words their results.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use attain_exec::{Command, Finished, Group, OUTPUT_LIMIT, Running, Sandbox};
use attain_protocol::text::lines;
use attain_protocol::{Exit, ToolResult, ToolStatus, text};

use crate::read::Content;
use crate::{Call, EditArgs, Outputs, ReadArgs, ShellArgs, WriteArgs, edit, read};

const DEFAULT_TIMEOUT_S: u64 = 120;
/// Also catches a model that counts in milliseconds.
const MAX_TIMEOUT_S: u64 = 3600;
/// A result this short is no longer than the stub that would stand for it.
const TINY: usize = 200;
const MAX_SAVED: usize = 16 << 20;

const TIMED_OUT: &str = "[timed out and was ended; give a longer timeout, or use background]";

/// Where, and under which rules, a session's tools work.
#[derive(Clone)]
pub struct Workbench {
    pub folder: PathBuf,
    pub group: Group,
    pub sandbox: Sandbox,
    pub outputs: Outputs,
}

impl Workbench {
    /// Carries out a call in the foreground. Dropping the future ends its command.
    pub async fn perform(&self, id: &str, call: Call) -> ToolResult {
        let started = Instant::now();
        let (action, path, outcome) = match call {
            Call::Shell(args) => return self.shell(id, args).await,
            Call::Read(args) => ("read", args.path.clone(), self.read(id, args).await),
            Call::Write(args) => ("write", args.path.clone(), self.write(id, args).await),
            Call::Edit(args) => ("edit", args.path.clone(), self.edit(id, args).await),
        };
        let result = outcome.unwrap_or_else(|error| {
            let hint = match error.kind() {
                ErrorKind::PermissionDenied => self.sandbox.hint_for_path(&self.locate(&path)),
                ErrorKind::NotFound if action == "edit" => Some("To create it, call write.".into()),
                _ => None,
            };
            let text = lines([format!("Cannot {action} {path}: {}", without_code(&error)), hint.unwrap_or_default()]);
            self.result(id, text, ToolStatus::Failed)
        });
        ToolResult { took_ms: started.elapsed().as_millis() as u64, ..result }
    }

    /// Starts a command with no time limit, and names its log.
    pub async fn start(&self, command: &str) -> io::Result<(Running, PathBuf)> {
        let log = self.outputs.next();
        Ok((self.group.start(&self.sandbox, Command::shell(command, &self.folder).log(&log)).await?, log))
    }

    /// A command's result. Success goes without saying, unless there is nothing else to say.
    pub fn describe(&self, id: &str, Finished { exit, output, log, took }: Finished) -> ToolResult {
        let output = output.trim_end();
        let (code, ending) = match exit {
            Exit::Code(0) if !output.is_empty() => (Some(0), String::new()),
            Exit::Code(code) => (Some(code), format!("[exit {code}]")),
            Exit::TimedOut => (None, TIMED_OUT.into()),
        };
        ToolResult {
            call: id.into(),
            text: lines([output.into(), ending, self.sandbox.hint(output).unwrap_or_default()]),
            status: if code == Some(0) { ToolStatus::Ok } else { ToolStatus::Failed },
            exit: code,
            took_ms: took.as_millis() as u64,
            log,
            image: None,
        }
    }

    /// Any other tool's result: saved to a log unless tiny, and cut if long.
    pub fn result(&self, id: &str, text: String, status: ToolStatus) -> ToolResult {
        let mut result = self.whole_result(id, text, status);
        if result.text.len() > OUTPUT_LIMIT {
            let place = result.log.as_ref().map(|log| format!("[the whole is in {}]", log.display()));
            result.text = lines([text::clip(&result.text, OUTPUT_LIMIT).into(), place.unwrap_or_default()]);
        }
        result
    }

    fn whole_result(&self, id: &str, text: String, status: ToolStatus) -> ToolResult {
        let log = (text.len() > TINY).then(|| self.outputs.next());
        let log = log.filter(|log| std::fs::write(log, text::clip(&text, MAX_SAVED).as_bytes()).is_ok());
        ToolResult { call: id.into(), text, status, log, ..ToolResult::default() }
    }

    async fn shell(&self, id: &str, args: ShellArgs) -> ToolResult {
        let seconds = args.timeout.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_TIMEOUT_S).min(MAX_TIMEOUT_S);
        let command = Command::shell(args.command, &self.folder).timeout(Duration::from_secs(seconds));
        match self.group.run(&self.sandbox, command.log(self.outputs.next())).await {
            Ok(finished) => self.describe(id, finished),
            Err(error) => self.result(id, format!("Cannot run it: {}", without_code(&error)), ToolStatus::Failed),
        }
    }

    async fn read(&self, id: &str, ReadArgs { path, offset, limit }: ReadArgs) -> io::Result<ToolResult> {
        let file = self.group.open(&self.sandbox, &self.locate(&path)).await?;
        Ok(match tokio::task::spawn_blocking(move || read::content(file, offset, limit)).await?? {
            Content::Text(text) => self.whole_result(id, text, ToolStatus::Ok),
            Content::Image(image) => {
                ToolResult { image: Some(image), ..self.result(id, format!("[image {path}]"), ToolStatus::Ok) }
            }
        })
    }

    async fn write(&self, id: &str, WriteArgs { path, content }: WriteArgs) -> io::Result<ToolResult> {
        let _only_writer = self.group.lock_files().await;
        self.group.replace(&self.sandbox, &self.locate(&path), content.as_bytes()).await?;
        Ok(self.result(id, format!("Wrote {path}"), ToolStatus::Ok))
    }

    async fn edit(&self, id: &str, EditArgs { path, old, new }: EditArgs) -> io::Result<ToolResult> {
        let (_only_writer, place) = (self.group.lock_files().await, self.locate(&path));
        let file = self.group.open(&self.sandbox, &place).await?;
        let edited = tokio::task::spawn_blocking(move || edit::edited(file, &old, &new)).await??;
        self.group.replace(&self.sandbox, &place, &edited).await?;
        Ok(self.result(id, format!("Edited {path}"), ToolStatus::Ok))
    }

    fn locate(&self, path: &str) -> PathBuf {
        let in_home = Path::new(path).strip_prefix("~").ok().zip(self.sandbox.home());
        in_home.map_or_else(|| self.folder.join(path), |(rest, home)| home.join(rest))
    }
}

fn without_code(error: &io::Error) -> String {
    let message = error.to_string();
    message.split(" (os error").next().unwrap_or_default().to_owned()
}
