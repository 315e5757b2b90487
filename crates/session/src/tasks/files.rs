//! Looks at what has changed in the workspace.

use std::time::Duration;

use attain_exec::Command;
use attain_goal::guard;
use attain_protocol::quantity::show_count;
use attain_protocol::text::{bullets, one_line};
use attain_protocol::{Commit, Event, Exit, RunEnd, Scan};
use attain_snapshot::{Rules, SnapshotError};

use super::secrets;
use crate::workshop::Workshop;

const MAX_COMMITS: usize = 50;
const GIT_TIMEOUT: Duration = Duration::from_secs(10);

impl Workshop {
    /// A goal cannot go on without its snapshots. A conversation can, with nothing to undo.
    pub(super) async fn checkpoint(&self) -> Result<(), RunEnd> {
        let (is_needed, baseline) = {
            let engine = &self.journal.state().engine;
            (engine.needs_checkpoint(), engine.under_way().map(|goal| goal.baseline.clone()))
        };
        if !is_needed {
            return Ok(());
        }
        let (rules_of, protect, folder) =
            (baseline.clone().flatten(), self.protected_patterns(), self.bench.folder.clone());
        let scan = self.with_snapshots(move |snapshots| {
            let rules = rules_of.as_ref().map_or(Rules::Current, |baseline| Rules::Of(&baseline.tree));
            (snapshots.scan(rules, &protect), secrets::env_files(&folder))
        });
        let (scanned, env_files) = scan.await;
        self.env_files.lock().extend(env_files);
        let event = match scanned {
            Ok(scanned) => Event::Checkpointed { tree: scanned.tree, head: scanned.head },
            Err(error) if baseline.is_some() => return Err(RunEnd::Failed(format!("Cannot take a snapshot: {error}"))),
            Err(error) => Event::ScanFailed { cause: error.to_string() },
        };
        self.journal.append(event).map_err(|error| RunEnd::Failed(error.to_string()))
    }

    pub(super) async fn scan(&self) -> Result<Scan, SnapshotError> {
        let (goal, last_tree) = {
            let engine = &self.journal.state().engine;
            let goal = engine.under_way().and_then(|goal| Some((goal.spec.clone(), goal.baseline.clone()?.tree)));
            (goal, engine.last_tree().cloned())
        };
        let protect = self.protected_patterns();
        let scan = self.with_snapshots(move |snapshots| {
            let rules_of = goal.as_ref().map(|(_, baseline)| baseline).or(last_tree.as_ref());
            let scanned = snapshots.scan(rules_of.map_or(Rules::Current, Rules::Of), &protect)?;
            let tree = scanned.tree;
            let scan = match &goal {
                Some((spec, baseline)) => guard::scan(spec, tree.clone(), &snapshots.changes(baseline, &tree)?),
                None => Scan { tree, changed: 0, protected: Vec::new(), altered_tests: Vec::new() },
            };
            Ok((scan, scanned.head))
        });
        let (scan, head) = scan.await.map_err(|error: SnapshotError| error)?;
        *self.head.lock() = head;
        Ok(scan)
    }

    pub(crate) fn protected_patterns(&self) -> Vec<String> {
        self.journal.state().engine.goal().map(|goal| goal.spec.protect.clone()).unwrap_or_default()
    }

    pub(super) async fn survey(&self) -> Event {
        let Some((baseline, scan)) = self.of_goal(|goal| goal.baseline.clone().zip(goal.scan.clone())) else {
            return Event::Surveyed { commits: Vec::new(), notes: Vec::new() };
        };
        let commits = self.commits_since(baseline.head).await;
        let found = self.with_snapshots(move |snapshots| {
            Ok::<_, SnapshotError>((
                snapshots.git_setup_changes(&baseline.tree, &scan.tree)?,
                snapshots.left_out(&scan.tree)?,
            ))
        });
        let notes = match found.await {
            Ok((git_setup, left_out)) => vec![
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
        Event::Surveyed { commits, notes: notes.into_iter().filter(|note| !note.is_empty()).collect() }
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

    /// Runs however an audit ends, so that the files are again those that were judged.
    pub(crate) async fn undo_audit(&self) {
        let Some(judged) = self.of_goal(|goal| goal.scan.clone()).map(|scan| scan.tree) else { return };
        let protect = self.protected_patterns();
        let reverted = self.with_snapshots(move |snapshots| {
            snapshots.revert(&snapshots.scan(Rules::Of(&judged), &protect)?.tree, &judged)
        });
        match reverted.await {
            Ok(reverted) if reverted.restored.is_empty() && reverted.kept.is_empty() => {}
            Ok(reverted) => {
                let paths = reverted.restored.into_iter().map(|change| change.path);
                let kept = reverted.kept.into_iter().map(|why| format!("but not {why}"));
                self.journal.notice(bullets("Put back what changed during the audit:", paths.chain(kept)));
            }
            Err(error) => self.journal.notice(format!("What changed during the audit could not be put back: {error}")),
        }
    }
}
