//! Runs the user's checks and the judge's confirming command, in the agent's sandbox.

use std::time::Duration;

use attain_agent::Host;
use attain_exec::Command;
use attain_protocol::{CommandResult, Decision, Evaluator, Exit, GoalSpec};

use crate::host::SessionHost;
use crate::workshop::Workshop;

/// What a shell reports for a command that it cannot run.
const CANNOT_RUN: Exit = Exit::Code(126);

impl Workshop {
    /// The first run also finds which files the checks write, where one of those could be taken for protected.
    pub(super) async fn check(&self) -> (Vec<CommandResult>, Vec<String>) {
        let protects = |spec: &GoalSpec| !spec.protect.is_empty() || spec.evaluator != Evaluator::Llm;
        match self.of_goal(|goal| goal.is_opening() && protects(&goal.spec)) {
            true => self.with_byproducts(self.run_checks()).await,
            false => (self.run_checks().await, Vec::new()),
        }
    }

    /// One after the other, since checks often share a build folder or a port.
    async fn run_checks(&self) -> Vec<CommandResult> {
        let mut results = Vec::new();
        for check in self.of_goal(|goal| goal.spec.checks.clone()) {
            results.push(self.observe(check.clone(), &check).await);
        }
        results
    }

    pub(super) async fn confirm(&self, command: String, script: &str) -> CommandResult {
        match SessionHost::new(&self.journal).approve(&format!("confirm the goal with: {command}")).await {
            Decision::Deny => {
                CommandResult { command, exit: CANNOT_RUN, output: "The user did not allow it.".into(), took_ms: 0 }
            }
            Decision::Allow | Decision::Always => self.observe(command, script).await,
        }
    }

    async fn observe(&self, command: String, script: &str) -> CommandResult {
        let timeout = Duration::from_secs(self.of_goal(|goal| goal.spec.check_timeout_s));
        let process = Command::shell(script, &self.bench.folder).timeout(timeout).log(self.bench.outputs.next());
        match self.bench.group.run(&self.bench.sandbox, process).await {
            Ok(ran) => {
                CommandResult { command, exit: ran.exit, output: ran.output, took_ms: ran.took.as_millis() as u64 }
            }
            Err(error) => CommandResult { command, exit: CANNOT_RUN, output: error.to_string(), took_ms: 0 },
        }
    }
}
