//! Rewrites a script so that every failure in it counts. `set -e` would not do: it overlooks `a && b; c`, `! a; b`
//! and everything inside a condition, and `pipefail` alone turns `! cargo test | grep -q FAILED` into a pass.

use super::Unfit;
use super::status::{
    always_fails, answers_with_one, can_fail, chain_can_fail, has_failing_exit, is_filter, is_guard, is_service,
    is_status_used, is_steering, is_test, pipeline_can_fail,
};
use crate::shell::{self, Chain, Command, Flow, Join, Kind, Pipeline, SHELLS, Script, Span};

const PRELUDE: &str = include_str!("prelude.sh");
const END_JOBS: &str = "trap 'kill $(jobs -p) 2>/dev/null || :' EXIT\n";

pub(super) fn script(source: &str, list: &[Chain]) -> Result<String, Unfit> {
    let mut rewriter = Rewriter { source, edits: Vec::new(), has_service: false };
    rewriter.refuse_hidden_ending(list)?;
    rewriter.list(list, Role::Proof)?;
    Ok(rewriter.finish())
}

/// What a part of the script is there for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It has to succeed.
    Proof,
    /// It has to succeed, and its output feeds something else.
    Source,
    /// Its output is judged later, so a search that finds nothing is no failure.
    Value,
    /// It has to fail, as after `!` or before `&& exit 1`.
    Objection,
}

impl Role {
    fn negated(self) -> Self {
        if self == Self::Objection { Self::Proof } else { Self::Objection }
    }
}

struct Rewriter<'a> {
    source: &'a str,
    /// Edits at the same place apply in this order.
    edits: Vec<(Span, String)>,
    has_service: bool,
}

impl Rewriter<'_> {
    fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.edits.push((at..at, text.into()));
    }

    fn finish(mut self) -> String {
        self.edits.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut script, mut copied) = (PRELUDE.to_owned(), 0);
        script.push_str(if self.has_service { END_JOBS } else { "" });
        for (span, text) in &self.edits {
            script.extend([&self.source[copied..span.start], text]);
            copied = span.end;
        }
        script + &self.source[copied..] + "\n"
    }

    fn hidden_by(&self, span: Span) -> Unfit {
        Unfit::HidesFailure(attain_protocol::text::one_line(&self.source[span], 60))
    }

    /// The closing `|| …` of a chain, if that makes it succeed whatever came before.
    fn fallback<'c>(&self, chain: &'c Chain) -> Option<&'c Command> {
        let position = chain.links.iter().rposition(|(join, _)| *join == Join::Or)?;
        let is_cleanup = matches!(chain.first().program(), "kill" | "wait" | "rm");
        let only_reports = |command: &Command| matches!(command.program(), "echo" | "printf" | "true" | ":" | "exit");
        let hides = !is_cleanup && !chain_can_fail(chain) && !chain.stages().any(has_failing_exit);
        Some(&chain.links[position].1.stages[0]).filter(|command| hides && only_reports(command))
    }

    fn refuse_hidden_ending(&self, list: &[Chain]) -> Result<(), Unfit> {
        let Some(last) = list.last() else { return Ok(()) };
        if let Some(fallback) = self.fallback(last) {
            return Err(self.hidden_by(fallback.span.clone()));
        }
        let is_exit_zero = last.first().program() == "exit" && last.first().arguments().eq(["0"]);
        if is_exit_zero && list.len() > 1 && !list.iter().flat_map(Chain::stages).any(has_failing_exit) {
            return Err(self.hidden_by(last.span.clone()));
        }
        Ok(())
    }

    fn list(&mut self, list: &[Chain], role: Role) -> Result<(), Unfit> {
        self.list_with(list, role, false)
    }

    /// `a; b` becomes `{ a; } && { b; }`. A chain whose status is not to count shares braces with the next.
    fn list_with(&mut self, list: &[Chain], role: Role, repeats: bool) -> Result<(), Unfit> {
        let mut is_open = false;
        for (position, chain) in list.iter().enumerate() {
            if role == Role::Objection {
                self.chain(chain, role, false)?;
                continue;
            }
            let fallback = self.fallback(chain).filter(|command| matches!(command.program(), "echo" | "printf"));
            if let (Some(fallback), Role::Proof) = (fallback, role) {
                return Err(self.hidden_by(fallback.span.clone()));
            }
            if !std::mem::replace(&mut is_open, true) {
                self.insert(chain.span.start, "{ ");
            }
            let is_last = position + 1 == list.len();
            self.chain(chain, role, !is_last && chain.links.len() == 1)?;
            let is_service = is_service(list, position);
            self.has_service |= is_service;
            let was_killed = self.has_service && chain.first().program() == "wait" && kills(&list[..position]);
            let objects = is_guard(chain) && chain.links.iter().any(|(_, link)| always_fails(link));
            if was_killed || is_last && (objects || repeats && is_steering(chain)) {
                self.insert(chain.span.end, " || :");
            }
            if is_service || is_status_used(list, position) && !chain.background {
                continue;
            }
            self.insert(chain.span.end, if is_last { "; }" } else { "; } &&" });
            if let Some(terminator) = chain.terminator.clone() {
                self.edits.push((terminator, if is_last { ";" } else { " " }.into()));
            }
            is_open = false;
        }
        Ok(())
    }

    fn chain(&mut self, chain: &Chain, role: Role, is_step: bool) -> Result<(), Unfit> {
        for (position, (_, pipeline)) in chain.links.iter().enumerate() {
            let mut then = chain.links[position + 1..].iter().take_while(|(join, _)| *join == Join::And);
            let objects = then.any(|(_, next)| always_fails(next) || next.stages[0].program() == "false");
            let is_tested =
                matches!(chain.links.get(position + 1), Some((Join::And, next)) if is_test(&next.stages[0]));
            self.pipeline(pipeline, if objects { role.negated() } else { role }, is_step || is_tested)?;
        }
        Ok(())
    }

    /// `is_step`: what follows decides, so a value that it assigns may be an empty search.
    fn pipeline(&mut self, pipeline: &Pipeline, role: Role, is_step: bool) -> Result<(), Unfit> {
        let role = if pipeline.negation.is_some() { role.negated() } else { role };
        let stages = pipeline.stages.as_slice();
        if let ([command], false) = (stages, role == Role::Value && answers_with_one(&stages[0])) {
            return self.command(command, role, is_step);
        }
        let last = stages.len() - 1;
        let decider = stages.iter().rposition(|stage| !is_filter(stage)).unwrap_or(0);
        // Trouble before the deciding stage must not pass for "nothing found": `a | b` is run as `! a | ! b`.
        let is_inverted = role == Role::Objection && decider > 0;
        match pipeline.negation.clone() {
            Some(negation) if is_inverted => self.edits.push((negation, String::new())),
            None if is_inverted => self.insert(stages[0].span.start, "! "),
            _ => {}
        }
        for (position, stage) in stages.iter().enumerate() {
            let inverts = is_inverted && position == decider;
            self.insert(stage.span.start, if inverts { "{ ! ( " } else { "{ ( " });
            let feeds = if role == Role::Objection && !is_inverted { role } else { Role::Source };
            self.command(stage, if position < decider { feeds } else { role }, false)?;
            let drains = position > 0 && !stages[..position].iter().any(is_endless);
            let may_find_nothing = answers_with_one(stage) && (position < decider || role == Role::Value);
            let allowed = [(position < last, " 141"), (may_find_nothing, " 1")];
            let allowed: String = allowed.iter().filter(|(applies, _)| *applies).map(|(_, status)| *status).collect();
            self.insert(stage.span.end, format!(" ); {}__allow{allowed}; }}", if drains { "__drain; " } else { "" }));
        }
        Ok(())
    }

    fn command(&mut self, command: &Command, role: Role, is_step: bool) -> Result<(), Unfit> {
        match &command.kind {
            Kind::Simple(Some(script)) if role != Role::Objection => self.inner_script(command, script, role),
            Kind::Simple(None) if command.invocation().is_empty() => {
                let mut substitutions = command.words.iter().flat_map(|word| &word.substitutions);
                let role = match role {
                    Role::Objection => role,
                    _ if is_step => Role::Value,
                    _ => Role::Source,
                };
                substitutions.try_for_each(|list| self.list(list, role))
            }
            Kind::Simple(None) if command.redirects.iter().any(|redirect| redirect.flow == Flow::FromText) => {
                self.make_strict(command, " -e -o pipefail");
                Ok(())
            }
            Kind::Simple(_) | Kind::Test => Ok(()),
            Kind::If(branches, otherwise) => {
                for (condition, branch) in branches {
                    let objects = can_fail(branch) && !can_fail(otherwise);
                    self.condition(condition, if objects { role.negated() } else { role })?;
                    self.list(branch, role)?;
                }
                self.list(otherwise, role)
            }
            Kind::Loop(condition, body) if role != Role::Objection => {
                // A loop's status is that of its last round alone.
                let failed = format!("__failed{}", command.span.start);
                self.insert(command.span.start, format!("{{ {failed}=0; "));
                self.condition(condition, role)?;
                self.list_with(body, role, true)?;
                let last = body.last().expect("a loop has a body");
                self.insert(last.span.end, format!(" || {{ {failed}=$?; break; }}"));
                self.insert(command.span.end, format!("; (exit ${failed}); }}"));
                Ok(())
            }
            Kind::Loop(..) => Ok(()),
            Kind::Group(_) | Kind::Function(_) | Kind::Case(_) => {
                command.bodies().into_iter().try_for_each(|list| self.list(list, role))
            }
        }
    }

    fn condition(&mut self, condition: &[Chain], role: Role) -> Result<(), Unfit> {
        self.list(condition, if role == Role::Objection { role } else { Role::Source })
    }

    fn inner_script(&mut self, command: &Command, script: &Script, role: Role) -> Result<(), Unfit> {
        let word = &command.words[script.word];
        if !word.is_literal() {
            // The outer shell has yet to fill it in, so it cannot be quoted anew.
            self.make_strict(command, " -e -o pipefail");
            return Ok(());
        }
        let mut inner = Rewriter { source: &word.text, edits: Vec::new(), has_service: false };
        if role == Role::Proof {
            inner.refuse_hidden_ending(&script.list)?;
        }
        inner.list(&script.list, role)?;
        self.make_strict(command, "");
        self.edits.push((word.span.clone(), format!("'{}'", inner.finish().replace('\'', r"'\''"))));
        Ok(())
    }

    /// Runs a shell as bash, with these options.
    fn make_strict(&mut self, command: &Command, options: &str) {
        if SHELLS.contains(&command.program()) {
            self.edits.push((command.invocation()[0].span.clone(), format!("bash{options}")));
        }
    }
}

fn kills(list: &[Chain]) -> bool {
    shell::commands(list).iter().any(|command| command.program() == "kill")
}

/// Whether it writes until its reader leaves.
fn is_endless(stage: &Command) -> bool {
    stage.tree().into_iter().any(|command| {
        let has = |words: &[&str]| command.all_words().any(|word| words.contains(&word.text.as_str()));
        let follows = (command.program() == "tail" || has(&["logs", "journalctl"])) && has(&["-f", "-F", "--follow"]);
        let spins = matches!(&command.kind, Kind::Loop(condition, _) if condition.iter().any(|chain| !pipeline_can_fail(&chain.links[0].1)));
        follows || spins || matches!(command.program(), "yes" | "ping") || has(&["/dev/urandom", "/dev/random", "/dev/zero"])
    })
}
