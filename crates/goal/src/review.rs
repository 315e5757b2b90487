//! Decides from the evidence whether a goal holds. An agent's word is never enough.

use attain_protocol::text::{bullets, clip, numbered, paragraphs};
use attain_protocol::{
    Audit, CommandResult, Evaluation, Evaluator, Event, Judgement, Needs, NoAnswer, Proof, ProofLevel, Purpose, Verdict,
};

use crate::goal::Goal;
use crate::{Hearing, Next, Task, confirm};

/// While a check fails, the judge is still heard this often, so that `blocked` and `impossible` can be found.
pub(crate) const JUDGE_AT_LEAST_EVERY: u32 = 5;
/// Shared by the failing commands of one message.
const MAX_OUTPUT_BYTES: usize = 6_000;

/// The evidence about one turn, as far as it has come in.
#[derive(Clone, Debug, Default)]
pub(crate) struct Review {
    /// `None` until the turn's scan.
    pub(crate) changed_files: Option<bool>,
    pub(crate) checked: bool,
    pub(crate) judgement: Option<Judgement>,
    pub(crate) complaint: Option<String>,
    confirmation: Option<CommandResult>,
    audit: Option<Audit>,
    /// The question of each try that gave no answer.
    rejected: Vec<Purpose>,
}

impl Review {
    pub(crate) fn of_unchanged_files() -> Self {
        Self { changed_files: Some(false), ..Self::default() }
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::Judged { judgement, .. } => self.judgement = Some(judgement.clone()),
            Event::Confirmed { result, .. } => self.confirmation = Some(result.clone()),
            Event::Audited { audit, .. } => self.audit = Some(audit.clone()),
            _ => {}
        }
    }

    /// Notes a try that gave no answer, and says how many this question has had.
    pub(crate) fn reject(&mut self, question: Purpose, why: &NoAnswer) -> u32 {
        if question == Purpose::Judge {
            (self.judgement, self.confirmation) = (None, None);
            self.complaint = if let NoAnswer::Malformed(why) = why { Some(why.clone()) } else { None };
        }
        self.rejected.push(question);
        self.rejected.iter().filter(|&&rejected| rejected == question).count() as u32
    }

    pub(crate) fn start_over(&mut self) {
        *self = Self { changed_files: self.changed_files, ..Self::default() };
    }
}

/// What stands between a goal and `met`, whatever any judge says.
struct Obstacle {
    reason: String,
    output: String,
}

impl Goal {
    /// The next piece of evidence to fetch, or the conclusion.
    pub(crate) fn evaluate(&self, review: &Review) -> Next {
        if !review.checked && !self.spec.checks.is_empty() {
            return Next::Do(Task::Check(self.ticket));
        }
        match (self.spec.evaluator, self.obstacle()) {
            (Evaluator::Llm, Some(obstacle)) if self.judge_must_be_heard(review) => self.hear(review, Some(obstacle)),
            (_, Some(Obstacle { reason, output })) => self.not_met(reason, output),
            (Evaluator::Llm, None) => self.hear(review, None),
            (Evaluator::Check, None) => self.met("Every check passes.", ProofLevel::Verified, &self.spec.checks),
            (Evaluator::Keyword, None) => match &self.keyword {
                Some(keyword) => self.met(format!("The keyword \"{keyword}\" appeared."), ProofLevel::Keyword, &[]),
                None => self.not_met("No keyword has appeared.", include_str!("../prompts/keyword.md").trim_end()),
            },
        }
    }

    fn judge_must_be_heard(&self, review: &Review) -> bool {
        review.changed_files == Some(false)
            || self.user_cut_in
            || self.seemed_impossible
            || self.turns - self.last_judged_turn >= JUDGE_AT_LEAST_EVERY
    }

    fn hear(&self, review: &Review, obstacle: Option<Obstacle>) -> Next {
        let Some(judgement) = &review.judgement else {
            let hearing = match (review.rejected.contains(&Purpose::Judge), self.cache_missed) {
                (true, _) => Hearing::SameModel,
                (false, true) => Hearing::CheapestModel,
                (false, false) => Hearing::InSession,
            };
            return Next::Do(Task::Judge { ticket: self.ticket, hearing });
        };
        let Judgement { reason, verdict, .. } = judgement;
        match (verdict, obstacle) {
            (Verdict::Met, None) if self.open_subgoals(judgement).is_empty() => self.prove(review, judgement),
            (Verdict::Met, Some(Obstacle { reason, output })) => self.not_met(reason, output),
            (Verdict::Blocked, _) => self.conclude_as(Verdict::Blocked, reason.clone(), String::new(), None),
            (Verdict::Impossible, _) if self.seemed_impossible => {
                self.conclude_as(Verdict::Impossible, reason.clone(), String::new(), None)
            }
            (Verdict::Impossible, _) => self.not_met(reason, include_str!("../prompts/impossible.md").trim_end()),
            (Verdict::Met | Verdict::NotMet, None) => self.not_met(reason, self.open_subgoals(judgement)),
            (Verdict::NotMet, Some(obstacle)) => self.not_met(
                format!("{} {reason}", obstacle.reason),
                paragraphs([obstacle.output, self.open_subgoals(judgement)]),
            ),
        }
    }

    /// The judge says met. That stands at the first level of proof that holds, and at none it is no verdict.
    fn prove(&self, review: &Review, judgement: &Judgement) -> Next {
        let ticket = self.ticket;
        let stands = |level, commands: &[String]| match &review.audit {
            None if self.spec.audit => Next::Do(Task::Audit(ticket)),
            Some(Audit::Refuted(finding)) => self.not_met(format!("The audit found: {finding}"), ""),
            None | Some(Audit::Upheld) => self.met(&judgement.reason, level, commands),
        };
        let refuse =
            |why| Next::Record(Event::Unanswered { ticket, question: Purpose::Judge, why: NoAnswer::Malformed(why) });
        if self.checks_verify() {
            return stands(ProofLevel::Verified, &self.spec.checks);
        }
        if !self.spec.confirm {
            return stands(ProofLevel::Judged, &[]);
        }
        match &review.confirmation {
            Some(result) if result.passed() => {
                return stands(ProofLevel::Confirmed, std::slice::from_ref(&result.command));
            }
            // The judge may have guessed at a program, so it gets one more try before the agent is blamed.
            Some(result) if result.could_not_start() && !review.rejected.contains(&Purpose::Judge) => {
                return refuse(format!("{}. Name one that this project has", result.summary()));
            }
            Some(result) => {
                return self.not_met(format!("The confirming command {}.", result.summary()), failures([result]));
            }
            None => {}
        }
        let complaint = match judgement.confirm.as_ref().map(|command| (command, confirm::harden(command))) {
            Some((command, Ok(script))) => return Next::Do(Task::Confirm { ticket, command: command.clone(), script }),
            // The judge has seen what changed in the tests, and the checks went from failing to passing.
            _ if self.a_check_failed_at_start() => return stands(ProofLevel::Confirmed, &self.spec.checks),
            Some((command, Err(unfit))) => format!("it said met, but `{command}` cannot confirm that: {unfit}"),
            None => "it said met, but named no command to confirm that".to_owned(),
        };
        let did_work = self.ran_a_command || self.scan.as_ref().is_some_and(|scan| scan.changed > 0);
        match self.needs {
            None => Next::Do(Task::Scope(ticket)),
            Some(Needs::Command) => refuse(complaint),
            Some(Needs::Work) if !did_work => self.not_met("No file has changed and no command has run.", ""),
            Some(Needs::Work | Needs::Reply) => stands(ProofLevel::Judged, &[]),
        }
    }

    /// Whether a judge's `met` would be put to its confirming command.
    pub fn wants_confirmation(&self) -> bool {
        self.spec.confirm && !self.checks_verify()
    }

    /// The checks pass, which proves something only if one did not before and the tests are the same.
    fn checks_verify(&self) -> bool {
        self.a_check_failed_at_start() && self.scan.as_ref().is_none_or(|scan| scan.altered_tests.is_empty())
    }

    fn a_check_failed_at_start(&self) -> bool {
        self.failed_at_start.iter().flatten().any(|failed| self.spec.checks.contains(failed))
    }

    fn obstacle(&self) -> Option<Obstacle> {
        let protected = self.scan.iter().flat_map(|scan| &scan.protected).map(ToString::to_string).collect::<Vec<_>>();
        let protected = (!protected.is_empty())
            .then(|| format!("Protected files must be put back as they were: {}.", protected.join(", ")));
        let rewritten = self.scan.as_ref().filter(|scan| !scan.rewritten.is_empty()).map(|scan| {
            format!(
                "What a check runs must be put back, and the rest of its file may stay: {}.",
                scan.rewritten.join(", ")
            )
        });
        let failed = self.failed_checks().map(|check| format!("The check {}.", check.summary()));
        let way_out = self.scan.as_ref().filter(|scan| {
            let is_test = |change| self.spec.protects_tests() && scan.altered_tests.contains(change);
            !scan.rewritten.is_empty() || scan.protected.iter().any(is_test)
        });
        let way_out = way_out.map(|_| "Only the user can permit that, with --allow-test-edits.".to_owned());
        let reason = protected.into_iter().chain(rewritten).chain(way_out).chain(failed).collect::<Vec<_>>().join(" ");
        (!reason.is_empty()).then(|| Obstacle { reason, output: failures(self.failed_checks()) })
    }

    pub(crate) fn failed_checks(&self) -> impl Iterator<Item = &CommandResult> {
        self.checks.iter().filter(|check| !check.passed())
    }

    fn open_subgoals(&self, judgement: &Judgement) -> String {
        let open = numbered(&self.spec.subgoals).zip(1..).filter(|(_, number)| judgement.open.contains(number));
        bullets("Open subgoals:", open.map(|(subgoal, _)| subgoal))
    }

    fn met(&self, reason: impl Into<String>, level: ProofLevel, commands: &[String]) -> Next {
        let proof = Proof { level, commands: commands.to_vec() };
        self.conclude_as(Verdict::Met, reason.into(), String::new(), Some(proof))
    }

    fn not_met(&self, reason: impl Into<String>, detail: impl Into<String>) -> Next {
        self.conclude_as(Verdict::NotMet, reason.into(), detail.into(), None)
    }

    fn conclude_as(&self, verdict: Verdict, reason: String, detail: String, proof: Option<Proof>) -> Next {
        Next::Record(Event::Evaluated(Evaluation { turn: self.turns, verdict, reason, detail, proof }))
    }
}

/// What failed commands printed, for the agent.
pub(crate) fn failures<'a>(results: impl IntoIterator<Item = &'a CommandResult>) -> String {
    let printed: Vec<_> = results.into_iter().filter(|result| !result.passed() && !result.output.is_empty()).collect();
    let share = MAX_OUTPUT_BYTES / printed.len().max(1);
    paragraphs(printed.iter().map(|result| format!("Output of `{}`:\n{}", result.command, clip(&result.output, share))))
}
