//! Looks at what has changed in the workspace.

use std::collections::{BTreeSet, HashMap, HashSet};

use attain_goal::{Goal, guard};
use attain_protocol::{Event, GoalSpec, RunEnd, Scan, TreeId};
use attain_snapshot::{Rules, Scanned, SnapshotError, Snapshots};

use crate::workshop::Workshop;

const MAX_BYPRODUCTS: usize = 10_000;

/// What a scan is held against.
struct Guarded {
    spec: GoalSpec,
    baseline: TreeId,
    byproducts: Vec<String>,
    amendments: Vec<(TreeId, TreeId)>,
    resumed_from: Option<TreeId>,
}

impl Guarded {
    fn of(goal: &Goal) -> Option<Self> {
        Some(Self {
            spec: goal.spec.clone(),
            baseline: goal.baseline.clone()?.tree,
            byproducts: goal.byproducts.clone(),
            amendments: goal.amendments.clone(),
            resumed_from: goal.resumed_from.clone(),
        })
    }

    /// What the checks write, and what is still as the user left it, is not the agent's doing.
    fn hold_against(self, snapshots: &Snapshots, tree: TreeId) -> Result<Scan, SnapshotError> {
        let paths = |from, to| {
            Ok::<HashSet<_>, SnapshotError>(snapshots.changes(from, to)?.into_iter().map(|it| it.path).collect())
        };
        let mut excused: HashSet<String> = self.byproducts.into_iter().collect();
        let latest = self.resumed_from.as_ref().map(|stopped| (stopped, &tree));
        // The tree that has a file as the user last left it, where that is not the baseline.
        let mut amended_in = HashMap::new();
        for (stopped, resumed) in self.amendments.iter().map(|(stopped, resumed)| (stopped, resumed)).chain(latest) {
            let amended = paths(stopped, resumed)?;
            excused.extend(&amended - &paths(resumed, &tree)?);
            amended_in.extend(amended.into_iter().map(|path| (path, resumed)));
        }
        let mut changes = snapshots.changes(&self.baseline, &tree)?;
        changes.retain(|change| !excused.contains(&change.path));
        let mut rewritten = BTreeSet::new();
        for recipes in guard::recipes(&self.spec) {
            let from = amended_in.get(recipes.path()).copied().unwrap_or(&self.baseline);
            if changes.iter().any(|change| change.path == recipes.path()) {
                let mut old = recipes.predecessors().filter_map(|path| snapshots.text(from, &path).transpose());
                let (old, new) = (old.next().transpose()?, snapshots.text(&tree, recipes.path())?);
                rewritten.extend(recipes.rewritten(&old.unwrap_or_default(), &new.unwrap_or_default()));
            }
        }
        Ok(Scan { rewritten: rewritten.into_iter().collect(), ..guard::scan(&self.spec, tree.clone(), &changes) })
    }
}

impl Workshop {
    /// A goal cannot go on without its snapshots. A conversation can, with nothing to undo.
    pub(super) async fn checkpoint(&self) -> Result<(), RunEnd> {
        let (is_needed, baseline) = {
            let engine = &self.journal.state().engine;
            (engine.needs_checkpoint(), engine.under_way().map(|goal| goal.baseline.clone()))
        };
        self.with_secrets(|secrets, workspace, own_folder| secrets.remember(workspace, own_folder)).await;
        if !is_needed {
            return Ok(());
        }
        let (rules_of, protect) = (baseline.clone().flatten(), self.protected_patterns());
        let scan = self.with_snapshots(move |snapshots| {
            let rules = rules_of.as_ref().map_or(Rules::Current, |baseline| Rules::Of(&baseline.tree));
            snapshots.scan(rules, &protect)
        });
        let event = match scan.await {
            Ok(scanned) => Event::Checkpointed { tree: scanned.tree, head: scanned.head },
            Err(error) if baseline.is_some() => return Err(RunEnd::Failed(format!("Cannot take a snapshot: {error}"))),
            Err(error) => Event::ScanFailed { cause: error.to_string() },
        };
        self.journal.append(event).map_err(|error| RunEnd::Failed(error.to_string()))
    }

    pub(super) async fn scan(&self) -> Result<Scan, SnapshotError> {
        let (guarded, last_tree) = {
            let engine = &self.journal.state().engine;
            (engine.under_way().and_then(Guarded::of), engine.last_tree().cloned())
        };
        let protect = self.protected_patterns();
        let scan = self.with_snapshots(move |snapshots| {
            let rules_of = guarded.as_ref().map(|guarded| &guarded.baseline).or(last_tree.as_ref());
            let Scanned { tree, head } = snapshots.scan(rules_of.map_or(Rules::Current, Rules::Of), &protect)?;
            let scan = match guarded {
                Some(guarded) => guarded.hold_against(snapshots, tree)?,
                None => Scan::of(tree),
            };
            Ok::<_, SnapshotError>((scan, head))
        });
        let (scan, head) = scan.await?;
        *self.head.lock() = head;
        Ok(scan)
    }

    /// Does `work`, and names the files that changed meanwhile.
    pub(super) async fn with_byproducts<T>(&self, work: impl Future<Output = T>) -> (T, Vec<String>) {
        let scan = async || {
            let protect = self.protected_patterns();
            self.with_snapshots(move |snapshots| snapshots.scan(Rules::Current, &protect)).await.ok()
        };
        let (before, result) = (scan().await, work.await);
        let Some((before, after)) = before.zip(scan().await) else { return (result, Vec::new()) };
        let changes = self.with_snapshots(move |snapshots| snapshots.changes(&before.tree, &after.tree)).await;
        (result, changes.unwrap_or_default().into_iter().take(MAX_BYPRODUCTS).map(|change| change.path).collect())
    }

    pub(crate) fn protected_patterns(&self) -> Vec<String> {
        self.journal.state().engine.goal().map(|goal| goal.spec.protect.clone()).unwrap_or_default()
    }
}
