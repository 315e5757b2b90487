//! The messages that set the agent to work on a goal.

use attain_protocol::text::{bullets, clip, fill, numbered, paragraphs};
use attain_protocol::{Context, KeywordIn, Prompt, Source};

use crate::goal::Goal;
use crate::review::failures;
use crate::stall::{Deliverable, STALL_TURNS};

const MAX_HAND_OVER_BYTES: usize = 8_000;

impl Goal {
    /// The whole goal, never shortened.
    pub fn statement(&self) -> String {
        let spec = &self.spec;
        let keywords = match spec.keyword_in {
            KeywordIn::Output => "It counts as done once a command that you run prints one of these:",
            KeywordIn::Reply => "Once it is done, and only then, put one of these on a line of its own in your reply:",
        };
        paragraphs([
            format!("Goal: {}", spec.text),
            bullets("These must hold too:", numbered(&spec.subgoals)),
            bullets("These commands must exit 0:", &spec.checks),
            bullets("Leave these files as they are:", &spec.protect),
            if spec.protects_tests() {
                "Leave existing tests, and what runs them, as they are.".to_owned()
            } else {
                String::new()
            },
            bullets(keywords, &spec.keywords),
            bullets("Since then, the user has said:", &self.instructions),
        ])
    }

    pub(crate) fn directive(&self, context: Context) -> Prompt {
        let hand_over = if self.spec.fresh { include_str!("../prompts/hand_over.md") } else { "" };
        let whole_goal = || fill(include_str!("../prompts/directive.md"), &[("goal", &self.statement())]);
        if self.turns == 0 && !self.cut_short {
            let failing = bullets("Right now:", self.failed_checks().map(|check| check.summary()));
            return Prompt::new(
                Source::Goal,
                paragraphs([&*whole_goal(), &failing, &failures(&self.checks), hand_over]),
            );
        }
        let limit = self.spec.budgets.turns.map(|limit| format!("/{limit}")).unwrap_or_default();
        let (reason, detail) = self.feedback();
        let is_fresh = context == Context::Fresh;
        let note = clip(&self.last_reply, MAX_HAND_OVER_BYTES);
        let is_idling = self.progress.idle_turns(self.deliverable().unwrap_or(Deliverable::Work)) == STALL_TURNS - 1;
        let text = paragraphs([
            &*format!("↻ Continuing toward goal ({}{limit}): {reason}", self.turns + 1),
            detail,
            if is_idling { include_str!("../prompts/change_course.md") } else { "" },
            &if is_fresh || !self.in_history { whole_goal() } else { String::new() },
            &if is_fresh { format!("The last turn handed over:\n{note}") } else { String::new() },
            hand_over,
        ]);
        Prompt::new(Source::Continuation, text)
    }

    /// Why there is another run, and what the agent needs to know about that.
    fn feedback(&self) -> (String, &str) {
        let lead = match &self.evaluation {
            _ if self.cut_short => "The last run was cut short. See where things stand, then go on.",
            Some(evaluation) if evaluation.turn == self.turns => {
                return (evaluation.reason.clone(), &evaluation.detail);
            }
            _ => "Go on with whatever is left.",
        };
        let earlier = self.evaluation.iter().map(|earlier| format!(" After turn {}: {}", earlier.turn, earlier.reason));
        (std::iter::once(lead.to_owned()).chain(earlier).collect(), "")
    }
}
