//! Random histories: input, verdicts, failures, late results and restarts in any order.

use attain_goal::{Next, Refusal, Task};
use attain_protocol::*;
use fastrand::Rng;

use crate::world::*;

const HISTORIES: u64 = 100_000;
const STEPS: usize = 60;

#[test]
fn no_history_breaks_a_promise() {
    let halves =
        [0, 1].map(|half| std::thread::spawn(move || (half..HISTORIES).step_by(2).map(simulate).collect::<Vec<_>>()));
    let outcomes: Vec<Outcome> = halves.into_iter().flat_map(|half| half.join().unwrap()).flatten().collect();
    // A simulation that never gets anywhere would keep every promise too.
    use Outcome::*;
    for outcome in [Met, Exhausted, Stalled, Blocked, Impossible, Failed, Paused, Cleared, Interrupted] {
        assert!(outcomes.iter().filter(|&&seen| seen == outcome).count() > 100, "few histories end {outcome}");
    }
}

fn simulate(seed: u64) -> Option<Outcome> {
    let mut it = Simulation {
        seed,
        rng: Rng::with_seed(seed),
        world: World::new(),
        late: Vec::new(),
        open: Vec::new(),
        watch: Watch::default(),
    };
    it.set_goal();
    for _ in 0..STEPS {
        if it.rng.u8(..8) == 0 || !it.world.engine.is_at_work() { it.interfere() } else { it.step() }
    }
    for _ in 0..5_000 {
        if it.world.engine.under_way().is_none() {
            return it.world.outcome();
        }
        it.step();
    }
    panic!("seed {seed}: the goal never stops");
}

struct Simulation {
    seed: u64,
    rng: Rng,
    world: World,
    /// Results of tasks that were dropped.
    late: Vec<Event>,
    open: Vec<Reservation>,
    watch: Watch,
}

/// What an observer makes of the log, without the engine's help.
#[derive(Default)]
struct Watch {
    seen: usize,
    spec: Option<GoalSpec>,
    is_active: bool,
    /// Since a halt or a stop, the user has asked for nothing.
    is_held: bool,
    user_waits: bool,
    turns: u32,
    tokens: u64,
    cost: f64,
    /// The evidence since the files or the goal last changed.
    checks_passed: bool,
    judged_met: bool,
    confirmed: bool,
    audited: bool,
    keyword: bool,
    protected: bool,
}

impl Simulation {
    fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(..n) == 0
    }

    fn set_goal(&mut self) {
        let evaluator = self
            .rng
            .choice([Evaluator::Llm, Evaluator::Llm, Evaluator::Llm, Evaluator::Check, Evaluator::Keyword])
            .unwrap();
        let spec = GoalSpec {
            evaluator,
            checks: if evaluator == Evaluator::Check || self.rng.bool() { vec!["make".into()] } else { Vec::new() },
            keywords: if evaluator == Evaluator::Keyword { vec!["DONE".into()] } else { Vec::new() },
            every: self.rng.u32(1..3),
            min_turns: self.rng.u32(1..3),
            confirm: !self.one_in(8),
            audit: evaluator == Evaluator::Llm && self.one_in(5),
            fresh: self.one_in(5),
            budgets: Budgets {
                turns: Some(self.rng.u32(1..9)),
                tokens: self.one_in(3).then(|| self.rng.u64(100..6_000)),
                cost_usd: self.one_in(3).then(|| self.rng.f64() * 6.0 + 0.1),
                time_s: self.one_in(4).then(|| self.rng.u64(10..3_000)),
            },
            ..GoalSpec::new("the work is done")
        };
        self.make_way();
        self.put(Event::GoalSet { spec: Box::new(spec) });
    }

    fn make_way(&mut self) {
        if self.world.engine.is_at_work() {
            self.halt(if self.world.engine.under_way().is_some() { Halt::Replace } else { Halt::MakeWay });
        }
    }

    fn halt(&mut self, by: Halt) {
        self.put(Event::Halted { by });
        while self.world.engine.is_halting() {
            self.step();
        }
    }

    fn interfere(&mut self) {
        if let Next::Do(task @ (Task::Check(_) | Task::Judge { .. } | Task::Confirm { .. } | Task::Audit(_))) =
            self.world.next()
        {
            (self.world.judge, self.world.checks_pass, self.world.confirm_passes) = (met(), true, true);
            self.late.push(self.world.result_of(&task));
        }
        let spec = self.world.engine.open_goal().ok().map(|goal| goal.spec.clone());
        match self.rng.u8(..16) {
            0 => self.halt(Halt::Pause),
            1 if self.one_in(2) => self.halt(Halt::Clear),
            1 => self.halt(Halt::Close),
            2 => self.set_goal(),
            3 => {
                let before = self.world.engine.status(self.world.now).map(|status| (status.turns, status.tokens));
                self.open.clear();
                self.world.crash();
                self.observe();
                let status = self.world.status();
                assert!(
                    status.outcome.is_some()
                        && before.is_some_and(|(turns, tokens)| status.turns == turns && status.tokens >= tokens)
                );
            }
            4 | 5 => self.put(Event::Queued(Prompt::new(Source::User, "go on"))),
            6 if let Some(spec) = spec => {
                self.put(Event::GoalEdited { spec: Box::new(GoalSpec { text: spec.text.clone() + "!", ..spec }) })
            }
            7 => self.world.pass(self.rng.u64(..600)),
            8 => self.end_a_job(),
            9 if self.one_in(3) => {
                self.halt(Halt::Undo);
                self.put(self.world.undone(1));
                while self.world.engine.under_way().is_some() {
                    self.step();
                }
            }
            _ => {
                if let Ok(resumption) = self.world.engine.resumption(&BudgetFlags::default(), self.world.now) {
                    self.make_way();
                    self.put(Event::GoalResumed { budgets: resumption.budgets });
                }
            }
        }
        // A result whose task is still wanted is not late.
        let ticket = self.world.engine.under_way().map(|goal| goal.ticket);
        self.late.retain(|event| ticket_of(event) != ticket);
    }

    fn end_a_job(&mut self) {
        let id = self.world.engine.jobs().next().map(|job| job.id);
        id.into_iter()
            .for_each(|id| self.put(Event::JobEnded { id, status: ToolStatus::Ok, report: Some("Result.".into()) }));
    }

    fn step(&mut self) {
        if self.one_in(6) {
            self.late.pop().into_iter().for_each(|event| self.put(event));
        }
        self.world.pass(self.rng.u64(..5));
        match self.world.next() {
            Next::Record(event) => self.put(event),
            Next::Do(Task::Run(_)) => self.act(),
            Next::Do(task) => self.answer(&task),
            Next::Fire(_) => unreachable!("no loop is set"),
            Next::Rest => {
                let awaits_a_job = self.world.engine.jobs().any(|job| job.kind != JobKind::Service);
                assert!(!self.watch.is_active || awaits_a_job, "seed {}: active with nothing pending", self.seed);
                match self.world.engine.deadline(self.world.now) {
                    Some(deadline) if self.rng.bool() => self.world.now = deadline,
                    _ => self.end_a_job(),
                }
            }
        }
    }

    /// Sends a request if it fits. It takes anything up to its reservation, and may be left open.
    fn request(&mut self, purpose: Purpose) -> Result<(), Shortfall> {
        loop {
            match self.world.engine.reserve(&estimate(purpose, self.rng.u64(50..900))) {
                Ok(reservation) => {
                    self.put(Event::Reserved(reservation.clone()));
                    self.open.push(reservation);
                    if !self.one_in(5) {
                        self.settle_requests();
                    }
                    return Ok(());
                }
                Err(Refusal::Later) => {
                    assert!(!self.open.is_empty(), "seed {}: a request waits for nothing", self.seed);
                    self.settle_requests();
                }
                Err(Refusal::Shortfall(shortfall)) => return Err(shortfall),
            }
        }
    }

    fn settle_requests(&mut self) {
        for open in std::mem::take(&mut self.open) {
            if self.world.engine.is_open(open.request) {
                let output = if self.rng.bool() { open.output } else { self.rng.u64(..=open.output) };
                self.put(spend(&open, open.prompt, output));
            }
        }
    }

    fn act(&mut self) {
        if let Err(shortfall) = self.request(Purpose::Agent) {
            return self.put(Event::RunEnded { end: RunEnd::OutOfBudget(shortfall) });
        }
        if self.one_in(60) {
            return self.put(Event::RunEnded { end: RunEnd::Failed("401".into()) });
        }
        if self.world.engine.needs_checkpoint() {
            self.put(Event::Checkpointed { tree: self.world.tree(), head: None });
        }
        match self.rng.u8(..16) {
            0..3 => self.world.files = self.rng.u32(..6),
            3 if self.one_in(2) => {
                let kind = self.rng.choice([JobKind::Task, JobKind::Service, JobKind::Subagent]).unwrap();
                self.put(Event::JobStarted(Job { id: self.world.engine.next_job_id(), kind, title: "job".into() }));
            }
            4 if self.watch.spec.as_ref().is_some_and(|spec| !spec.keywords.is_empty()) => {
                self.put(Event::KeywordSeen { keyword: "DONE".into() })
            }
            5 => self.world.engine.steer().into_iter().for_each(|event| self.put(event)),
            _ => self.put(Event::RunEnded { end: RunEnd::Finished }),
        }
    }

    fn answer(&mut self, task: &Task) {
        let (checks_pass, confirm_passes, protected, refuted) =
            (self.rng.bool(), self.rng.bool(), self.one_in(8), self.one_in(3));
        self.world.judge = match self.rng.u8(..16) {
            0..4 => met(),
            4 => says(Verdict::Met, "Trust me.", self.rng.choice([None, Some("true")]).unwrap()),
            5 => says(Verdict::Blocked, "Which one?", None),
            6..9 => says(Verdict::Impossible, "No way.", None),
            9 => Err(NoAnswer::Malformed("prose".into())),
            10 if self.one_in(3) => Err(NoAnswer::Failed("500".into())),
            _ => not_met(),
        };
        if matches!(task, Task::Judge { .. })
            && let Err(shortfall) = self.request(Purpose::Judge)
        {
            self.world.judge = Err(NoAnswer::OutOfBudget(shortfall));
        }
        let world = &mut self.world;
        (world.checks_pass, world.confirm_passes) = (checks_pass, confirm_passes);
        world.needs = self.rng.choice([Needs::Command, Needs::Work, Needs::Reply]).unwrap();
        let has_baseline = world.engine.under_way().is_some_and(|goal| goal.baseline.is_some());
        world.protected = if protected && has_baseline { modified("spec") } else { Vec::new() };
        world.audit = if refuted { Audit::Refuted("a stub".into()) } else { Audit::Upheld };
        let result = world.result_of(task);
        self.put(result);
    }

    fn put(&mut self, event: Event) {
        let ticket = self.world.engine.under_way().map(|goal| goal.ticket);
        let is_late = ticket_of(&event).is_some_and(|of_result| Some(of_result) != ticket);
        self.world.put(event);
        if is_late { self.watch.seen += 1 } else { self.observe() }
    }

    fn observe(&mut self) {
        for record in &self.world.log[self.watch.seen..] {
            if let Err(promise) = self.watch.see(&record.event) {
                panic!(
                    "seed {}: {promise} at {}\n{:#?}",
                    self.seed,
                    record.seq,
                    self.world.log.iter().map(|it| format!("{:?}", it.event)).collect::<Vec<_>>()
                );
            }
        }
        self.watch.seen = self.world.log.len();
    }
}

fn ticket_of(event: &Event) -> Option<Ticket> {
    match event {
        Event::Checked { ticket, .. }
        | Event::Judged { ticket, .. }
        | Event::Confirmed { ticket, .. }
        | Event::Audited { ticket, .. } => Some(*ticket),
        _ => None,
    }
}

impl Watch {
    fn forget_evidence(&mut self) {
        (self.checks_passed, self.judged_met, self.confirmed, self.audited) = (false, false, false, false);
    }

    fn see(&mut self, event: &Event) -> Result<(), &'static str> {
        match event {
            Event::GoalSet { spec } => {
                *self = Self {
                    spec: Some((**spec).clone()),
                    is_active: true,
                    seen: self.seen,
                    user_waits: self.user_waits,
                    ..Self::default()
                }
            }
            Event::GoalEdited { spec } => {
                self.spec = Some((**spec).clone());
                self.forget_evidence();
            }
            Event::GoalResumed { budgets } => {
                self.spec.iter_mut().for_each(|spec| spec.budgets = *budgets);
                (self.is_active, self.is_held) = (true, false);
                self.forget_evidence();
            }
            Event::Queued(_) => (self.is_held, self.user_waits) = (false, true),
            Event::Steered { .. } => self.user_waits = false,
            Event::Halted { .. } => self.is_held = true,
            Event::RunStarted { .. } if self.is_held && !self.user_waits => return Err("a run after a pause"),
            Event::RunStarted { .. } => {
                (self.is_held, self.user_waits) = (false, false);
                self.forget_evidence();
            }
            Event::RunEnded { end: RunEnd::Finished | RunEnd::Spinning } if self.is_active => self.turns += 1,
            Event::Spent(spend) if self.is_active => {
                self.tokens += spend.usage.tokens();
                self.cost += spend.cost_usd.unwrap_or_default();
            }
            Event::Scanned(scan) if !self.is_held => self.protected = !scan.protected.is_empty(),
            Event::Checked { results, .. } => self.checks_passed = results.iter().all(CommandResult::passed),
            Event::Judged { judgement, .. } => self.judged_met = judgement.verdict == Verdict::Met,
            Event::Confirmed { result, .. } => self.confirmed = result.passed(),
            Event::Audited { audit, .. } => self.audited = *audit == Audit::Upheld,
            Event::KeywordSeen { .. } => self.keyword = true,
            Event::Evaluated(Evaluation { verdict: Verdict::Met, .. }) if self.protected => {
                return Err("met with a protected file changed");
            }
            Event::GoalStopped(status) => {
                (self.is_active, self.is_held) = (false, true);
                if (status.turns, status.tokens) != (self.turns, self.tokens) {
                    return Err("the outcome miscounts");
                } else if status.outcome == Some(Outcome::Met) && !self.proves(status.proof.as_ref()) {
                    return Err("met without proof");
                }
            }
            _ => {}
        }
        let Budgets { turns, tokens, cost_usd, .. } = self.spec.as_ref().map(|spec| spec.budgets).unwrap_or_default();
        let is_over = turns.is_some_and(|limit| self.turns > limit)
            || tokens.is_some_and(|limit| self.tokens > limit)
            || cost_usd.is_some_and(|limit| self.cost > limit + 1e-9);
        if is_over { Err("over budget") } else { Ok(()) }
    }

    fn proves(&self, proof: Option<&Proof>) -> bool {
        let (Some(spec), Some(proof)) = (&self.spec, proof) else { return false };
        let level_holds = match proof.level {
            ProofLevel::Verified => !spec.checks.is_empty(),
            ProofLevel::Confirmed => self.confirmed || proof.commands == spec.checks,
            ProofLevel::Judged => self.judged_met,
            ProofLevel::Keyword => self.keyword,
        };
        level_holds
            && (spec.checks.is_empty() || self.checks_passed)
            && (spec.evaluator != Evaluator::Llm || self.judged_met)
            && (!spec.audit || self.audited)
    }
}
