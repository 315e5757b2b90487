//! Runs 500 goals at once in one `attain serve`, against a scripted provider, beside a subscriber that never reads.
//!
//! `cargo bench -p attain --bench goals`. `GOALS` sets another number. Memory is read from `/proc`, so this needs Linux.

#[allow(dead_code)]
#[path = "../tests/serve/client.rs"]
mod client;

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use attain_testkit::{Gate, Kind, Options, Provider, Say};
use client::{Events, FILLER, Served, outcome, records, rig};
use futures::future::join_all;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

const TURNS: usize = 3;
const LIMIT_MIB: f64 = 250.0;

fn main() {
    let goals = std::env::var("GOALS").map_or(500, |goals| goals.parse().expect("GOALS is a number"));
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let served = Served::start(rig(provider(goals)), &[]);
    let (server, is_over) = (served.process.id(), AtomicBool::new(false));
    let (took, (family_mib, processes)) = std::thread::scope(|scope| {
        let watcher = scope.spawn(|| peak_of_family(server, &is_over));
        let took = scope.spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(run(&served, goals))).join();
        is_over.store(true, Ordering::Relaxed);
        (took.unwrap(), watcher.join().unwrap())
    });
    let (server_mib, requests) = (mib(server, "status", "VmHWM:"), served.rig.provider.totals().requests);
    println!("{goals} goals of {TURNS} turns, all under way at once: all met in {took:.1?}, with {requests} requests");
    println!("the server's peak RSS: {server_mib:.0} MiB");
    println!("with its supervisors: {family_mib:.0} MiB of PSS in {processes} processes, at the highest sample");
    assert!(server_mib.max(family_mib) < LIMIT_MIB, "over {LIMIT_MIB} MiB");
}

/// Each turn is a shell call, a reply and a verdict. No goal gets its first answer until all have asked.
fn provider(goals: usize) -> Provider {
    let (gate, mut waiting) = (Gate::new(), 0);
    Options::new().no_log().start(move |seen| {
        let turns = seen.texts(Kind::Result).len();
        match seen.purpose.as_str() {
            "judge" if turns < TURNS => Say::verdict("not_met", "A step is missing."),
            "judge" => Say::verdict("met", "All steps are there.").confirm(&format!("test -s step-{TURNS}")),
            _ if seen.follows_tool() || seen.contains(FILLER) => Say::text("That is done."),
            _ => {
                waiting += 1;
                if waiting == goals {
                    gate.open();
                }
                Say::shell(format!("echo done | tee step-{}", turns + 1)).after(&gate)
            }
        }
    })
}

async fn run(served: &Served, goals: usize) -> Duration {
    let mut sessions = Vec::new();
    for goal in 0..goals {
        served.rig.write(&format!("{goal}/README.md"), "Three steps are needed.\n");
        sessions.push(served.create(json!({"folder": goal.to_string()})).await);
    }
    let _stalled = served.stall(&sessions[0]).await;
    let began = Instant::now();
    let see_through = async |session: &String| {
        let records = records(Events::of(served.message(session, "/goal all steps are done")).await.rest().await);
        assert_eq!(outcome(&records), "met", "{:#?}", records.iter().rfind(|record| record["type"] == "goal_stopped"));
        assert!(records.is_sorted_by(|a, b| a["seq"].as_u64().map(|seq| seq + 1) == b["seq"].as_u64()), "a gap");
    };
    join_all(sessions.iter().map(see_through)).await;
    let took = began.elapsed();
    assert!((0..goals).all(|goal| served.rig.read(&format!("{goal}/step-{TURNS}")).is_some()));
    took
}

/// The server and the supervisors under it. Shared pages count once, and the agents' own commands not at all.
fn peak_of_family(server: u32, is_over: &AtomicBool) -> (f64, usize) {
    let program = |process: u32| fs::read_link(format!("/proc/{process}/exe")).ok();
    let mut peak = (0.0, 0);
    while !is_over.load(Ordering::Relaxed) {
        let (mut unseen, mut sample) = (vec![server], (0.0, 0));
        while let Some(process) = unseen.pop() {
            sample = (sample.0 + mib(process, "smaps_rollup", "Pss:"), sample.1 + 1);
            unseen.extend(children(process).filter(|&child| program(child) == program(server)));
        }
        peak = if sample.0 > peak.0 { sample } else { peak };
        std::thread::sleep(Duration::from_millis(250));
    }
    peak
}

fn children(process: u32) -> impl Iterator<Item = u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.flat_map(|list| list.split_whitespace().filter_map(|child| child.parse().ok()).collect::<Vec<_>>())
}

/// Zero for a process that has ended.
fn mib(process: u32, file: &str, field: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    let kib = text.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
    kib.unwrap_or(0.0) / 1024.0
}
