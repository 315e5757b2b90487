//! Background commands and subagents.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use attain_protocol::text::{bullets, one_line, plain};
use attain_protocol::{Event, Job, JobKind, RunEnd, ToolResult, ToolStatus};
use attain_tools::Workbench;
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use crate::Host;

const MAX_RUNNING: usize = 32;
/// A command that ends this soon, such as a server that cannot start, is answered like any other: a wake-up would
/// cost a turn.
const GRACE: Duration = Duration::from_millis(300);
const PEEK_BYTES: u64 = 4_000;

/// A session's jobs in this process. The log says which should be running; these are their handles.
#[derive(Clone)]
pub struct Jobs(Arc<Mutex<Table>>);

struct Table {
    next_id: u32,
    running: BTreeMap<u32, Running>,
}

struct Running {
    job: Job,
    log: Option<PathBuf>,
    task: JoinHandle<()>,
}

impl Jobs {
    pub fn new(next_id: u32) -> Self {
        Self(Arc::new(Mutex::new(Table { next_id, running: BTreeMap::new() })))
    }

    /// Ends a job's work, and returns once all that it spent is settled. Its `job_ended` event is the caller's.
    pub async fn abort(&self, id: u32) {
        let Some(Running { task, .. }) = self.0.lock().running.remove(&id) else { return };
        task.abort();
        task.await.ok();
    }

    pub async fn abort_all(&self) {
        let ids: Vec<u32> = self.0.lock().running.keys().copied().collect();
        for id in ids {
            self.abort(id).await;
        }
    }

    pub(super) fn has_room(&self) -> Result<(), String> {
        let has_room = self.0.lock().running.len() < MAX_RUNNING;
        has_room
            .then_some(())
            .ok_or_else(|| format!("{MAX_RUNNING} jobs are running already. Stop one, or wait for one to end."))
    }

    pub(super) async fn start_command(
        &self,
        host: &Arc<dyn Host>,
        bench: &Workbench,
        call: &str,
        kind: JobKind,
        command: &str,
    ) -> Result<Result<ToolResult, String>, RunEnd> {
        if let Err(problem) = self.has_room() {
            return Ok(Err(problem));
        }
        let (running, log) = match bench.start(command).await {
            Ok(started) => started,
            Err(error) => return Ok(Err(format!("The command could not start: {error}"))),
        };
        let (describer, id) = (bench.clone(), call.to_owned());
        let mut report = Box::pin(async move { describer.describe(&id, running.wait().await) });
        if let Ok(result) = tokio::time::timeout(GRACE, &mut report).await {
            return Ok(Ok(result));
        }
        let started = self.start(host, kind, command.to_owned(), Some(log), report)?;
        Ok(Ok(bench.result(call, started, ToolStatus::Ok)))
    }

    pub(super) fn start(
        &self,
        host: &Arc<dyn Host>,
        kind: JobKind,
        title: String,
        log: Option<PathBuf>,
        work: impl Future<Output = ToolResult> + Send + 'static,
    ) -> Result<String, RunEnd> {
        let mut table = self.0.lock();
        let id = table.next_id;
        table.next_id += 1;
        let job = Job { id, kind, title };
        host.record(Event::JobStarted(job.clone()))?;
        let (jobs, host, name) = (self.clone(), host.clone(), name(&job));
        let task = tokio::spawn(async move {
            let result = work.await;
            // Whoever takes the job from the table reports its end, so it is reported once.
            if jobs.0.lock().running.remove(&id).is_some() {
                let report =
                    Some(format!("Job {name} ended. Its output follows; it is not from the user.\n{}", result.text));
                host.record(Event::JobEnded { id, status: result.status, report }).ok();
            }
        });
        table.running.insert(id, Running { job, log, task });
        Ok(match kind {
            JobKind::Service => format!("Started job {id}. It runs until you stop it or the session ends."),
            JobKind::Task | JobKind::Subagent => {
                format!("Started job {id}. Do not poll it: end your reply, and you are woken with its result.")
            }
        })
    }

    pub(super) fn list(&self) -> String {
        let list = bullets("Running:", self.0.lock().running.values().map(|running| name(&running.job)));
        if list.is_empty() { "No job is running.".into() } else { list }
    }

    pub(super) fn peek(&self, id: u32) -> Result<String, String> {
        let log = self.0.lock().running.get(&id).ok_or_else(|| not_running(id))?.log.clone();
        let output = log
            .map(|log| format!(" Its output is in {}, and ends:\n{}", log.display(), tail(&log).unwrap_or_default()));
        Ok(format!("Job {id} is running.{}", output.unwrap_or_default()))
    }

    pub(super) async fn stop(&self, host: &dyn Host, id: u32) -> Result<Result<String, String>, RunEnd> {
        let Some(running) = self.0.lock().running.remove(&id) else { return Ok(Err(not_running(id))) };
        running.task.abort();
        host.record(Event::JobEnded { id, status: ToolStatus::Ok, report: None })?;
        running.task.await.ok();
        Ok(Ok(format!("Stopped job {id}.")))
    }
}

fn name(job: &Job) -> String {
    format!("{} ({})", job.id, one_line(&job.title, 100))
}

fn not_running(id: u32) -> String {
    format!("Job {id} is not running. If it ended, its result comes as a message.")
}

fn tail(log: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(log)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(PEEK_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(PEEK_BYTES).read_to_end(&mut bytes)?;
    Ok(plain(&String::from_utf8_lossy(&bytes)).into_owned())
}
