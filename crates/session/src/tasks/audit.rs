//! Puts a goal to an auditor, and takes back what that changes.

use attain_protocol::text::{at_most, bullets};
use attain_protocol::{Audit, NoAnswer, Purpose};
use attain_snapshot::Rules;

use crate::Error;
use crate::history::unix_nanoseconds;
use crate::host::SessionHost;
use crate::workshop::Workshop;

const MAX_DIFF_BYTES: usize = 60_000;
const MAX_PATCH_BYTES: usize = 16 << 20;
const MAX_LISTED: usize = 50;

impl Workshop {
    pub(super) async fn audit(&self) -> Result<Audit, NoAnswer> {
        let (spec, trees) = self.of_goal(|goal| (goal.spec.clone(), goal.trees()));
        let diff = self
            .with_snapshots(move |snapshots| trees.map(|(from, to)| snapshots.diff(&from, &to, None, MAX_DIFF_BYTES)));
        let diff = diff.await.transpose().map_err(Error::from)?.unwrap_or_default();
        attain_judge::audit(&*self.agent(Purpose::Audit).await?, SessionHost::new(&self.journal), &spec, &diff).await
    }

    /// The same as [`Self::undo_audit`], if a crash kept that from running.
    pub(crate) async fn undo_crashed_audit(&self) -> Option<String> {
        self.journal.state().engine.goal()?.crashed_in_audit?;
        self.undo_audit().await
    }

    /// Runs however an audit ends, so that the files are again those that were judged. Gives what the user should know.
    pub(crate) async fn undo_audit(&self) -> Option<String> {
        let (scan, crash) = self.of_goal(|goal| (goal.scan.clone(), goal.crashed_in_audit));
        let (judged, protect) = (scan?.tree, self.protected_patterns());
        // The user's own edits of that time cannot be told apart, so all of it is kept as a patch.
        let patch = self.own_folder.join(format!("audit-{}.patch", self.journal.state().seq));
        let heading =
            format!("Put back what changed during the audit. If some was yours, it is in {}:", patch.display());
        let reverted = self.with_snapshots(move |snapshots| {
            let audited = snapshots.scan(Rules::Of(&judged), &protect)?.tree;
            if audited != judged {
                let diff = snapshots.diff(&judged, &audited, None, MAX_PATCH_BYTES)?;
                std::fs::write(&patch, diff).map_err(|cause| Error::Folder { path: patch, cause })?;
            }
            Ok::<_, Error>(snapshots.revert_until(&audited, &judged, unix_nanoseconds(crash))?)
        });
        match reverted.await {
            Ok(reverted) => {
                let paths = at_most(MAX_LISTED, reverted.restored.into_iter().map(|change| change.path));
                let kept = at_most(MAX_LISTED, reverted.kept.into_iter().map(|why| format!("but not {why}")));
                Some(bullets(&heading, paths.into_iter().chain(kept))).filter(|notice| !notice.is_empty())
            }
            Err(error) => Some(format!("What changed during the audit could not be put back: {error}")),
        }
    }
}
