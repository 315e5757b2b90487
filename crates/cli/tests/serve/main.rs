//! `attain serve`, through the real binary.

mod access;
mod api;
mod client;
mod lifetime;
mod outside;
mod secrets;
mod streams;

use attain_testkit::{Gate, Say, Script};
use client::{Events, Served, outcome, records, rig};
use reqwest::Method;
use serde_json::{Value, json};

const GOAL: &str = "/goal the answer is 42";

fn serve(script: Script) -> Served {
    Served::start(rig(script.start()), &[])
}

/// Not met in the first turn, and met in the second, which begins once the gate is open.
fn two_turns(gate: &Gate) -> Script {
    let agent = [Say::text("Not yet."), Say::write("answer", "42\n").after(gate), Say::text("It is done now.")];
    let met = Say::verdict("met", "It is 42.").confirm("grep -qx 42 answer");
    Script::new().agent(agent).judge([Say::verdict("not_met", "There is no answer."), met])
}

fn open_gate() -> Gate {
    let gate = Gate::new();
    gate.open();
    gate
}
