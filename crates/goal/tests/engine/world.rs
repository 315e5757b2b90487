//! A made-up session around the engine. The test plays the agent; everything else answers from these fields.

use std::time::Duration;

use attain_goal::{Engine, Next, Policy, Task};
use attain_protocol::*;

pub(crate) struct World {
    pub(crate) engine: Engine,
    pub(crate) log: Vec<Record>,
    pub(crate) now: Timestamp,
    /// Stands for the workspace's content. It is 0 at the start.
    pub(crate) files: u32,
    pub(crate) checks_pass: bool,
    pub(crate) confirm_passes: bool,
    pub(crate) judge: Result<Judgement, NoAnswer>,
    pub(crate) needs: Needs,
    pub(crate) audit: Audit,
    pub(crate) protected: Vec<Change>,
    pub(crate) altered_tests: Vec<Change>,
    pub(crate) hook: Option<String>,
    pub(crate) tasks: Vec<Task>,
}

pub(crate) fn says(verdict: Verdict, reason: &str, confirm: Option<&str>) -> Result<Judgement, NoAnswer> {
    Ok(Judgement { reason: reason.into(), verdict, confirm: confirm.map(Into::into), open: Vec::new() })
}

pub(crate) fn not_met() -> Result<Judgement, NoAnswer> {
    says(Verdict::NotMet, "Two tests still fail.", None)
}

pub(crate) fn met() -> Result<Judgement, NoAnswer> {
    says(Verdict::Met, "The tests pass.", Some("cargo test"))
}

pub(crate) fn goal() -> GoalSpec {
    GoalSpec::new("all tests pass")
}

pub(crate) fn checked_goal() -> GoalSpec {
    GoalSpec { checks: vec!["make check".into()], ..goal() }
}

pub(crate) fn modified(path: &str) -> Vec<Change> {
    vec![Change { path: path.into(), kind: ChangeKind::Modified }]
}

pub(crate) fn ran(command: &str, passes: bool) -> CommandResult {
    let (code, output) = if passes { (0, "ok") } else { (1, "assertion failed at line 7") };
    CommandResult { command: command.into(), exit: Exit::Code(code), output: output.into(), took_ms: 5 }
}

/// A dollar for each thousand tokens.
pub(crate) fn estimate(purpose: Purpose, prompt: u64) -> Estimate {
    let rates = Some(Rates { prompt: 1e-3, output: 1e-3 });
    Estimate { purpose, model: "test:model".into(), prompt, min_output: 10, max_output: 500, rates }
}

pub(crate) fn spend(reservation: &Reservation, prompt: u64, output: u64) -> Event {
    Event::Spent(Spend {
        request: reservation.request,
        purpose: reservation.purpose,
        model: reservation.model.clone(),
        usage: Usage { prompt, output, ..Usage::default() },
        cost_usd: Some(prompt as f64 * 1e-3 + output as f64 * 1e-3),
        saved_usd: 0.0,
        basis: Basis::Reported,
    })
}

fn engine() -> Engine {
    Engine::new(SessionId("test".into()), Policy { fold: true, stop_hooks: true, attended: true })
}

impl World {
    pub(crate) fn new() -> Self {
        Self {
            engine: engine(),
            log: Vec::new(),
            now: Timestamp::constant(1_800_000_000, 0),
            files: 0,
            checks_pass: false,
            confirm_passes: false,
            judge: not_met(),
            needs: Needs::Command,
            audit: Audit::Upheld,
            protected: Vec::new(),
            altered_tests: Vec::new(),
            hook: None,
            tasks: Vec::new(),
        }
    }

    pub(crate) fn pursuing(spec: GoalSpec) -> Self {
        let mut world = Self::new();
        world.give(Event::GoalSet { spec: Box::new(spec) });
        world
    }

    /// Stores an event, and does no more.
    pub(crate) fn put(&mut self, event: Event) {
        let record = Record { event, seq: self.log.len() as Seq + 1, at: self.now };
        self.engine.apply(&record);
        self.log.push(record);
    }

    /// Stores an event, and goes on until it is the agent's move or nobody's.
    pub(crate) fn give(&mut self, event: Event) {
        self.put(event);
        self.settle();
    }

    pub(crate) fn next(&self) -> Next {
        self.engine.next(self.now)
    }

    pub(crate) fn settle(&mut self) {
        for _ in 0..1_000 {
            match self.next() {
                Next::Record(event) => self.put(event),
                Next::Do(Task::Run(_)) if self.engine.needs_checkpoint() => {
                    self.put(Event::Checkpointed { tree: self.tree(), head: None })
                }
                Next::Do(Task::Run(_)) | Next::Fire(_) | Next::Rest => return,
                Next::Do(task) => {
                    self.put(self.result_of(&task));
                    self.tasks.push(task);
                }
            }
        }
        panic!("the engine spins on {:?}", self.next());
    }

    pub(crate) fn tree(&self) -> TreeId {
        TreeId(self.files.to_string())
    }

    pub(crate) fn undone(&self, from: Seq) -> Event {
        Event::Undone { from, before: self.tree(), after: self.tree(), account: String::new() }
    }

    pub(crate) fn result_of(&self, task: &Task) -> Event {
        match task.clone() {
            Task::Run(_) => Event::RunEnded { end: RunEnd::Finished },
            Task::Scan => Event::Scanned(Scan {
                tree: self.tree(),
                changed: self.files.min(1).into(),
                protected: self.protected.clone(),
                rewritten: Vec::new(),
                altered_tests: self.altered_tests.clone(),
            }),
            Task::Survey => Event::Surveyed { changed: Default::default(), commits: Vec::new(), notes: Vec::new() },
            Task::Check(ticket) => {
                let checks = self.engine.goal().iter().flat_map(|goal| goal.spec.checks.clone()).collect::<Vec<_>>();
                Event::Checked {
                    ticket,
                    results: checks.iter().map(|check| ran(check, self.checks_pass)).collect(),
                    byproducts: Vec::new(),
                }
            }
            Task::Judge { ticket, .. } => match self.judge.clone() {
                Ok(judgement) => Event::Judged { ticket, judgement },
                Err(why) => Event::Unanswered { ticket, question: Purpose::Judge, why },
            },
            Task::Scope(ticket) => Event::Scoped { ticket, needs: self.needs },
            Task::Confirm { ticket, command, .. } => {
                Event::Confirmed { ticket, result: ran(&command, self.confirm_passes) }
            }
            Task::Audit(ticket) => Event::Audited { ticket, audit: self.audit.clone() },
            Task::StopHooks => Event::HooksRan { block: self.hook.clone() },
            Task::Errand(_) => Event::ErrandEnded { proposal: None },
        }
    }

    pub(crate) fn pass(&mut self, seconds: u64) {
        self.now = self.now.checked_add(Duration::from_secs(seconds)).unwrap();
    }

    pub(crate) fn is_running(&self) -> bool {
        matches!(self.next(), Next::Do(Task::Run(_)))
    }

    pub(crate) fn shell(&mut self, command: &str, output: &str, seconds: u64) {
        let arguments = format!(r#"{{"command": "{command}"}}"#);
        self.put(Event::ToolStarted(ToolCall { id: "call".into(), name: "shell".into(), arguments }));
        self.pass(seconds);
        let result =
            ToolResult { call: "call".into(), text: output.into(), took_ms: seconds * 1_000, ..ToolResult::default() };
        self.put(Event::ToolEnded(result));
    }

    /// The agent ends its run with this reply, and nothing is done about it yet.
    pub(crate) fn finish(&mut self, text: &str) {
        assert!(self.is_running(), "no run is under way: {:?}", self.engine.status(self.now));
        self.put(Event::Replied(Reply { text: text.into(), ..Reply::default() }));
        self.put(Event::RunEnded { end: RunEnd::Finished });
    }

    pub(crate) fn reply(&mut self, text: &str) {
        self.finish(text);
        self.settle();
    }

    /// A turn that changes a file.
    pub(crate) fn edit(&mut self) {
        self.files += 1;
        self.reply("I changed a file.");
    }

    /// Goes as far as the first task that `is_awaited`, and gives it undone.
    pub(crate) fn reach(&mut self, is_awaited: fn(&Task) -> bool) -> Task {
        loop {
            match self.next() {
                Next::Do(task) if is_awaited(&task) => return task,
                Next::Do(task) => self.put(self.result_of(&task)),
                Next::Record(event) => self.put(event),
                next => panic!("came to {next:?} instead"),
            }
        }
    }

    pub(crate) fn say(&mut self, text: &str) {
        let prompt = Prompt::new(Source::User, text);
        self.put(Event::Queued(prompt.clone()));
        if self.engine.is_answer(&prompt) {
            self.resume(&BudgetFlags::default());
        }
        self.settle();
    }

    pub(crate) fn resume(&mut self, flags: &BudgetFlags) -> Option<String> {
        let resumption = self.engine.resumption(flags, self.now).unwrap();
        self.give(Event::GoalResumed { budgets: resumption.budgets });
        resumption.notice
    }

    /// The process dies, and another replays its log.
    pub(crate) fn crash(&mut self) {
        self.engine = engine();
        self.log.iter().for_each(|record| self.engine.apply(record));
        if self.engine.has_anything_running(self.now) {
            let found = std::mem::replace(&mut self.now, self.log.last().unwrap().at);
            self.put(Event::Halted { by: Halt::Crash });
            self.now = found;
        }
        while self.engine.is_halting() {
            let Next::Record(event) = self.next() else { panic!("recovery must start nothing: {:?}", self.next()) };
            self.put(event);
        }
    }

    pub(crate) fn status(&self) -> GoalStatus {
        self.engine.status(self.now).unwrap()
    }

    pub(crate) fn outcome(&self) -> Option<Outcome> {
        self.status().outcome
    }

    pub(crate) fn level(&self) -> Option<ProofLevel> {
        self.status().proof.map(|proof| proof.level)
    }

    pub(crate) fn judge_calls(&self) -> usize {
        self.tasks.iter().filter(|task| matches!(task, Task::Judge { .. })).count()
    }

    /// The prompts of each run, as one text.
    pub(crate) fn runs(&self) -> Vec<String> {
        let prompts = self.log.iter().filter_map(|record| match &record.event {
            Event::RunStarted { prompts, .. } => Some(text::paragraphs(prompts.iter().map(|prompt| &prompt.text))),
            _ => None,
        });
        prompts.collect()
    }

    pub(crate) fn prompt(&self) -> String {
        self.runs().pop().unwrap()
    }
}
