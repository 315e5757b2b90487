//! The question that a judge is asked.

use attain_protocol::text::{bullets, clip, fill, numbered, paragraphs};
use attain_protocol::{Change, ChangeKind, CommandResult, GoalSpec};

/// Beyond this, changed files are counted by folder.
const MAX_LISTED_FILES: usize = 200;

/// What attain itself knows about a goal.
#[derive(Clone, Debug)]
pub struct Case {
    pub spec: GoalSpec,
    pub checks: Vec<CommandResult>,
    /// Since the goal began.
    pub changes: Vec<Change>,
    /// The diff of the tests and check scripts that existed then.
    pub altered_tests: String,
    /// Whether a `met` would need a confirming command. The user's checks may prove it already.
    pub wants_command: bool,
    /// What was wrong with the judge's last answer.
    pub complaint: Option<String>,
}

impl Case {
    pub(crate) fn question(&self, role: &str) -> String {
        let checks = self.checks.iter().map(|check| match check.passed() || check.output.is_empty() {
            true => check.summary(),
            false => format!("{}:\n{}", check.summary(), clip(&check.output, 1_500)),
        });
        let altered = (!self.altered_tests.is_empty()).then(|| {
            format!("Existing tests were changed. Weakening them does not meet the goal:\n{}", self.altered_tests)
        });
        let complaint = self.complaint.as_ref().map(|why| format!("Your last answer was refused: {why}"));
        let case = paragraphs([
            goal(&self.spec),
            bullets("The user's checks, run just now:", checks),
            self.changed_files(),
            altered.unwrap_or_default(),
            complaint.unwrap_or_default(),
        ]);
        let (confirm, command) = match self.wants_command {
            true => (include_str!("../prompts/confirm.md"), r#", "confirm": "<command>""#),
            false => ("", ""),
        };
        let open = if self.spec.subgoals.is_empty() { "" } else { r#", "open": [<numbers of unproven subgoals>]"# };
        let fields = format!("{command}{open}");
        let values = [("role", role.trim_end()), ("case", &case), ("confirm", confirm), ("fields", &fields)];
        fill(include_str!("../prompts/question.md"), &values)
    }

    fn changed_files(&self) -> String {
        let (listed, rest) = self.changes.split_at(self.changes.len().min(MAX_LISTED_FILES));
        let of_kind = |kind| {
            let paths: Vec<&str> =
                listed.iter().filter(|change| change.kind == kind).map(|change| &*change.path).collect();
            (!paths.is_empty()).then(|| format!("{kind}: {}", paths.join(", ")))
        };
        let top = |change: &Change| change.path.split_once('/').map_or(".", |(top, _)| top).to_owned();
        let more = rest.chunk_by(|a, b| top(a) == top(b)).map(|run| format!("{} more in {}/", run.len(), top(&run[0])));
        let kinds = [ChangeKind::Added, ChangeKind::Modified, ChangeKind::Removed].into_iter().filter_map(of_kind);
        match self.changes.is_empty() {
            true => "No file has changed since the goal began.".to_owned(),
            false => bullets("Files changed since the goal began:", kinds.chain(more.take(MAX_LISTED_FILES / 4))),
        }
    }
}

/// The goal and its subgoals, never shortened.
pub(crate) fn goal(spec: &GoalSpec) -> String {
    let subgoals = numbered(&spec.subgoals);
    paragraphs([format!("Goal: {}", spec.text), bullets("Subgoals, each of which must hold too:", subgoals)])
}
