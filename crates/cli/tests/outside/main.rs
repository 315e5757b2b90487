//! Outside agents, through the real binary: a scripted one in `agent.sh`, and the real adapters in `adapters`.

mod adapters;
mod command;
mod confinement;
mod faults;
mod goals;
mod spend;

use std::fs;
use std::path::PathBuf;

use attain_protocol::{Decision, Event, Input, SandboxMode, SessionFlags, Update};
use attain_session::{Attain, Attendance};
use attain_testkit::{Provider, Rig, Script, eventually, is_alive};
use serde_json::{Value, json};

const GOAL: &str = "all tests pass";
const AGENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/agent.sh");
/// A goal that needs no judge.
const CHECKED: [&str; 6] = ["run", GOAL, "--check", "sh test.sh", "--evaluator", "check"];

/// A project whose test suite, `sh test.sh`, passes once `answer` holds 42.
fn project(provider: Provider) -> Rig {
    let rig = Rig::new(env!("CARGO_BIN_EXE_attain"), provider);
    rig.write("test.sh", "grep -qx 42 answer && echo '1 passed' || { echo 'FAILED: expected 42'; exit 1; }\n");
    rig.write("answer", "39\n");
    rig
}

/// The same, with the scripted agent as the configured one.
fn scripted(behaviour: &str) -> Rig {
    scripted_as("fake", json!({}), behaviour)
}

fn scripted_as(name: &str, settings: Value, behaviour: &str) -> Rig {
    let rig = project(Script::new().start());
    rig.configure(json!({"agent": name, "agents": {name: agent(&rig, settings, behaviour)}}));
    rig
}

fn agent(rig: &Rig, mut settings: Value, behaviour: &str) -> Value {
    fs::write(temporary(rig, "behaviour"), behaviour).unwrap();
    settings["command"] = AGENT.into();
    settings["env"] = json!({"BEHAVIOUR": temporary(rig, "behaviour")});
    settings
}

fn checked<'a>(flags: &[&'a str]) -> Vec<&'a str> {
    [&CHECKED, flags].concat()
}

fn temporary(rig: &Rig, name: &str) -> PathBuf {
    rig.work.with_file_name("tmp").join(name)
}

/// The parameters of each message of this method that the agent got.
fn heard(rig: &Rig, method: &str) -> Vec<Value> {
    let lines = fs::read_to_string(temporary(rig, "heard")).unwrap_or_default();
    let messages = lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    messages.filter(|message| message["method"] == method).map(|message| message["params"].clone()).collect()
}

fn prompts(rig: &Rig) -> Vec<String> {
    heard(rig, "session/prompt").iter().map(|params| params["prompt"][0]["text"].as_str().unwrap().into()).collect()
}

fn await_event(rig: &Rig, kind: &str) {
    let wanted = format!(r#""type":"{kind}""#);
    eventually(kind, || rig.attain(["log", "--json"]).stdout.contains(&wanted).then_some(()));
}

/// Sends one message with no sandbox and a user at hand, who decides every request alike. Gives the requests.
#[tokio::main]
async fn on_a_screen(rig: &Rig, agent: &str, decision: Decision) -> Vec<String> {
    let (env, program) = (rig.env.iter().cloned().collect(), env!("CARGO_BIN_EXE_attain").into());
    let attain = Attain::new(env, program, Attendance::Screen).unwrap();
    let flags = SessionFlags { agent: Some(agent.into()), sandbox: Some(SandboxMode::Off), ..SessionFlags::default() };
    let id = attain.create(&rig.work, &flags).await.unwrap();
    let (mut updates, mut asked) = (attain.subscribe(&id, 0), Vec::new());
    attain.send(&id, Input::text(GOAL)).await.unwrap();
    loop {
        let Update::Record(record) = updates.next().await.unwrap() else { continue };
        match &record.event {
            Event::ApprovalAsked(request) => {
                asked.push(request.action.clone());
                attain.send(&id, Input::Decide { request: request.id, decision }).await.unwrap();
            }
            Event::Idle => break,
            _ => {}
        }
    }
    attain.shutdown().await;
    asked
}

/// How many processes the agent had. It fails if one of them still runs.
#[track_caller]
fn ended_processes(rig: &Rig) -> usize {
    let pids = fs::read_to_string(temporary(rig, "pids")).unwrap();
    for pid in pids.lines() {
        fs::write(temporary(rig, "pid"), pid).unwrap();
        assert!(!is_alive(&temporary(rig, "pid")), "process {pid} still runs");
    }
    pids.lines().count()
}
