//! Runs the user's own commands: Stop hooks and `onGoalStop`. They are not confined.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use attain_config::Hook;
use attain_exec::{Command, Sandbox};
use attain_goal::MAX_HOOK_BLOCKS;
use attain_protocol::text::{clip, one_line, paragraphs};
use attain_protocol::{Event, Exit, GoalStatus};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::workshop::Workshop;

const HOOK_TIMEOUT_S: u64 = 600;
const ANNOUNCE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;
const MAX_REASON_BYTES: usize = 10_000;
/// The exit code by which a hook blocks, with its reason on standard error.
const BLOCK: Exit = Exit::Code(2);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HookAnswer {
    decision: Option<String>,
    reason: Option<String>,
    system_message: Option<String>,
    r#continue: Option<bool>,
}

impl Workshop {
    /// The hooks' reasons for the agent to go on. One that is broken is reported, and blocks nothing.
    pub(super) async fn stop_hooks(&self) -> Option<String> {
        let transcript = self.write_transcript().ok();
        let input = {
            let state = self.journal.state();
            json!({
                "session_id": self.journal.id(),
                "transcript_path": transcript.map(|path| path.to_string_lossy().into_owned()),
                "cwd": self.bench.folder.to_string_lossy(),
                "hook_event_name": "Stop",
                "stop_hook_active": state.engine.hook_blocks() > 0,
                "last_assistant_message": state.conversation.last_reply(),
                "model": state.summary.settings.model,
                "permission_mode": "default",
            })
            .to_string()
        };
        let hooks = self.config.hooks.stop.iter().flat_map(|group| &group.hooks);
        let reasons = futures::future::join_all(hooks.map(|hook| self.stop_hook(hook, &input))).await;
        let reasons = paragraphs(reasons.into_iter().flatten());
        let blocks = self.journal.state().engine.hook_blocks() + 1;
        if !reasons.is_empty() && blocks == MAX_HOOK_BLOCKS {
            self.journal.notice(format!(
                "Stop hooks have blocked {blocks} times in a row, and now wait for your next message."
            ));
        }
        (!reasons.is_empty()).then(|| format!("A Stop hook asks you to go on:\n{}", clip(&reasons, MAX_REASON_BYTES)))
    }

    async fn stop_hook(&self, hook: &Hook, input: &str) -> Option<String> {
        let timeout = Duration::from_secs(hook.timeout.unwrap_or(HOOK_TIMEOUT_S));
        let problem = match tokio::time::timeout(timeout, self.converse(&hook.command, input)).await {
            Ok(Ok((Exit::Code(0), out, _))) => {
                let answer: HookAnswer = match serde_json::from_str(&out) {
                    Ok(answer) => answer,
                    Err(error) if out.trim_start().starts_with('{') => {
                        return self.report_broken(hook, &format!("printed unreadable JSON: {error}"));
                    }
                    Err(_) => return None,
                };
                answer.system_message.into_iter().for_each(|text| self.journal.notice(text));
                if answer.decision.as_deref() != Some("block") || answer.r#continue == Some(false) {
                    return None;
                }
                match answer.reason.filter(|reason| !reason.trim().is_empty()) {
                    Some(reason) => return Some(reason),
                    None => "blocked without a reason".to_owned(),
                }
            }
            Ok(Ok((BLOCK, _, errors))) if !errors.trim().is_empty() => return Some(errors),
            Ok(Ok((exit, _, errors))) => failure(exit, &errors),
            Err(_) => failure(Exit::TimedOut, ""),
            Ok(Err(error)) => format!("could not start: {error}"),
        };
        self.report_broken(hook, &problem)
    }

    /// Gives no reason to go on.
    fn report_broken(&self, hook: &Hook, problem: &str) -> Option<String> {
        self.journal.notice(format!("The Stop hook `{}` {problem}", one_line(&hook.command, 80)));
        None
    }

    async fn converse(&self, script: &str, input: &str) -> io::Result<(Exit, String, String)> {
        let folder = &self.bench.folder;
        let command = Command::shell(script, folder).env("CLAUDE_PROJECT_DIR", folder);
        let mut child = self.bench.group.spawn(&self.unconfined(), command).await?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        // A hook need not read its input.
        let feed = async move { stdin?.write_all(input.as_bytes()).await.ok() };
        let (_, out, errors) = tokio::join!(feed, read(stdout), read(stderr));
        Ok((child.wait().await, out, errors))
    }

    fn unconfined(&self) -> Sandbox {
        Sandbox::unconfined(Arc::new(self.env.with_path_outside(&self.bench.folder)))
    }

    /// The log so far, one event a line. Only what is new is written.
    fn write_transcript(&self) -> io::Result<PathBuf> {
        let (path, mut written) = (self.own_folder.join("transcript.jsonl"), self.transcribed.lock());
        let mut file = std::fs::File::options()
            .create(true)
            .write(true)
            .truncate(*written == 0)
            .append(*written > 0)
            .open(&path)
            .map(io::BufWriter::new)?;
        for record in self.journal.records_after(*written).map_err(io::Error::other)? {
            writeln!(file, "{}", serde_json::to_string(&record)?)?;
            *written = record.seq;
        }
        file.flush()?;
        Ok(path)
    }

    pub(crate) async fn announce(self: Arc<Self>, status: GoalStatus) {
        let Some(script) = &self.config.on_goal_stop else { return };
        let outcome = format!("{}\n", json!(Event::GoalStopped(Box::new(status))));
        let command = Command::shell(script, &self.bench.folder).stdin(outcome.into_bytes()).timeout(ANNOUNCE_TIMEOUT);
        let problem = match self.bench.group.run(&self.unconfined(), command).await {
            Ok(ran) if ran.exit == Exit::Code(0) => return,
            Ok(ran) => failure(ran.exit, &ran.output),
            Err(error) => format!("could not start: {error}"),
        };
        self.journal.notice(format!("The onGoalStop command {problem}"));
    }
}

fn failure(exit: Exit, output: &str) -> String {
    match exit {
        Exit::Code(code) => one_line(&format!("failed (exit {code}) {output}"), 220),
        Exit::TimedOut => "timed out".to_owned(),
    }
}

async fn read(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).await.ok();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
