//! Finds what the user should know about a goal's work as it stops: commits, changed hooks, and what undo lacks.

use std::time::Duration;

use attain_exec::Command;
use attain_protocol::quantity::show_count;
use attain_protocol::text::{bullets, one_line};
use attain_protocol::{ChangeKind, Commit, Event, Exit};
use attain_snapshot::SnapshotError;

use crate::workshop::Workshop;

const MAX_NAMED: usize = 8;
const MAX_COMMITS: usize = 50;
const GIT_TIMEOUT: Duration = Duration::from_secs(10);

impl Workshop {
    pub(super) async fn survey(&self) -> Event {
        let Some((baseline, scan)) = self.of_goal(|goal| goal.baseline.clone().zip(goal.scan.clone())) else {
            return Event::Surveyed { changed: Default::default(), commits: Vec::new(), notes: Vec::new() };
        };
        let commits = self.commits_since(baseline.head).await;
        let found = self.with_snapshots(move |snapshots| {
            let changes = snapshots.changes(&baseline.tree, &scan.tree)?;
            let lost: Vec<String> =
                changes.iter().filter(|it| it.kind != ChangeKind::Added).map(|it| format!("{} (", it.path)).collect();
            let mut left_out = if lost.is_empty() { Vec::new() } else { snapshots.left_out(&baseline.tree)? };
            left_out.retain(|entry| lost.iter().any(|path| entry.starts_with(path)));
            let changed = (changes.len() as u64, changes.into_iter().take(MAX_NAMED).map(|it| it.path).collect());
            Ok::<_, SnapshotError>((changed, snapshots.git_setup_changes(&baseline.tree, &scan.tree)?, left_out))
        });
        let found = found.await;
        let changed = found.as_ref().map(|(changed, ..)| changed).cloned().unwrap_or_default();
        let notes = match found {
            Ok((_, git_setup, left_out)) => vec![
                bullets(
                    "Git's config or hooks changed. They run outside the sandbox, so read them before you use git:",
                    git_setup,
                ),
                left_out.first().map_or_else(String::new, |first| {
                    format!("Undo cannot bring back {}, such as {first}.", show_count(left_out.len() as u64, "file"))
                }),
            ],
            Err(error) => vec![format!("Git's config and hooks could not be compared: {error}")],
        };
        Event::Surveyed { changed, commits, notes: notes.into_iter().filter(|note| !note.is_empty()).collect() }
    }

    /// Git runs what a repository's config tells it to, so it runs in the sandbox.
    async fn commits_since(&self, start: Option<String>) -> Vec<Commit> {
        let is_commit_id = |id: &String| id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let Some(head) = self.head.lock().clone().filter(|head| is_commit_id(head) && start.as_ref() != Some(head))
        else {
            return Vec::new();
        };
        let since = start.filter(is_commit_id).map(|start| format!("^{start}")).unwrap_or_default();
        let script = format!(
            "git log --no-show-signature -n {MAX_COMMITS} --format='%h %<(100,trunc)%s' {head} {since} -- 2>/dev/null"
        );
        let command = Command::shell(&script, &self.bench.folder).timeout(GIT_TIMEOUT);
        let log = self.bench.group.run(&self.bench.sandbox, command).await.ok().filter(|log| log.exit == Exit::Code(0));
        let lines = log.iter().flat_map(|log| log.output.lines().rev()).filter_map(|line| line.split_once(' '));
        lines.map(|(id, subject)| Commit { id: id.to_owned(), subject: one_line(subject, 100) }).collect()
    }
}
