//! A goal from start to finish.

use attain_testkit::{Api, Kind, Say, Script, assert_extends};
use serde_json::json;

use crate::*;

#[test]
fn not_met_twice_and_then_met_is_three_turns_and_each_request_extends_the_last() {
    for api in Api::ALL {
        let turn = |say: Say| [say.thinking("Let me see."), Say::text("That is this step.").thinking("Enough.")];
        let agent = [Say::shell("cat answer"), Say::shell("sh test.sh"), fix()].into_iter().flat_map(turn);
        let judge = [Say::verdict("not_met", "Nothing was run."), Say::verdict("not_met", "It wants 42."), met()];
        let rig = project(Script::new().agent(agent).judge(judge).start());
        let outcome = rig.attain(["run", GOAL, "--json", "--model", api.model()]).exits(0).last();
        assert_eq!(
            (&outcome["type"], &outcome["turns"], &outcome["evaluations"]),
            (&json!("goal_stopped"), &json!(3), &json!(3))
        );
        assert_eq!(outcome["proof"], json!({"level": "confirmed", "commands": ["sh test.sh"]}));
        assert_eq!(outcome["tokens"], rig.provider.totals().tokens());

        let (agent, judge) = (rig.provider.requests_for("agent"), rig.provider.requests_for("judge"));
        assert_eq!(agent[2].last_user_text(), "↻ Continuing toward goal (2/20): Nothing was run.");
        assert_eq!(agent[4].last_user_text(), "↻ Continuing toward goal (3/20): It wants 42.");
        for pair in agent.windows(2) {
            assert!(!assert_extends(&pair[1], &pair[0]).is_empty());
            assert!(!pair[1].contains("As a strict reviewer"), "the question entered the history");
        }
        for (judge, agent) in judge.iter().zip(agent.iter().skip(1).step_by(2)) {
            let added: Vec<_> = assert_extends(judge, agent).iter().map(|block| block.kind).collect();
            assert_eq!(added, [Kind::Reasoning, Kind::Assistant, Kind::User], "{api:?}");
        }
        assert!(agent[0].tokens.prompt <= 1_500, "the first request takes {} tokens", agent[0].tokens.prompt);
    }
}

#[test]
fn progress_goes_to_stderr_and_the_final_reply_to_stdout() {
    let agent = [Say::shell("printf '\\033[2Jwiped'"), fix(), Say::text("Fixed \x1b]0;title\x07the answer.")];
    let rig = project(Script::new().agent(agent).judge([met()]).start());
    let ran = rig.attain(["run", GOAL, "--check", "sh test.sh"]).exits(0);
    assert_eq!(ran.stdout, "Fixed the answer.\n");
    assert!(!ran.stderr.contains(['\x1b', '\x07']));
    ran.says("◎ Goal: all tests pass\n  Check: sh test.sh\n  Limits: 20 turns")
        .says("✗ Check `sh test.sh` failed (exit 1)")
        .says("→ write answer")
        .says("✓ Goal met: The tests pass.\n  Proof: verified by `sh test.sh`")
        .says("Changed 1 file: answer");
    assert!(rig.provider.requests()[0].contains("FAILED: expected 42"));
}

#[test]
fn status_log_sessions_and_usage_read_what_was_stored() {
    let rig = project(Script::new().agent([fix(), Say::text("Fixed.")]).judge([met()]).start());
    let mut outcome = rig.attain(["run", GOAL, "--json"]).exits(0).last();
    let mut status = rig.status();
    outcome.as_object_mut().unwrap().retain(|key, _| key != "seq" && key != "at");
    status.as_object_mut().unwrap().remove("activity");
    assert_eq!(status, outcome);

    let id = rig.session();
    assert!(rig.attain(["status", &id[..4]]).exits(0).stdout.contains("Outcome: met"));
    assert!(rig.attain(["log"]).exits(0).stdout.contains("Confirming command `sh test.sh` passed"));
    assert!(rig.attain(["sessions"]).exits(0).stdout.contains(&id));
    let usage = rig.attain(["usage", "--json"]).exits(0).lines();
    let requests: Vec<_> =
        usage.iter().map(|row| (row["purpose"].as_str().unwrap(), row["requests"].as_u64().unwrap())).collect();
    assert_eq!(requests, [("agent", 2), ("judge", 1)]);
    rig.attain(["sessions", "rm", &id]).exits(0);
    rig.attain(["status"]).exits(1).says("No session has run");
}

#[test]
fn each_outcome_has_its_exit_code() {
    let cases =
        [("not_met", "1", 3), ("not_met", "20", 4), ("blocked", "20", 5), ("impossible", "20", 6), ("maybe", "20", 7)];
    for (verdict, turns, code) in cases {
        let rig =
            rig(Script::new().agent([Say::text("Hm.")]).judge([Say::verdict(verdict, "Which database?")]).start());
        rig.attain(["run", GOAL, "--max-turns", turns]).exits(code);
    }
}

#[test]
fn a_check_that_can_never_pass_never_exits_zero() {
    let rig = project(Script::new().agent([fix(), Say::text("Done.")]).judge([met()]).start());
    rig.attain(["run", GOAL, "--check", "false"]).exits(4).says("The check `false` failed");
}

#[test]
fn a_goal_is_kept_byte_for_byte_and_never_run() {
    let goal = "it's \"done\"; $(touch ran) `touch ran`\n\ttwo é 日本 {goal}";
    let rig = rig(Script::new().agent([Say::text("Hm.")]).judge([Say::verdict("blocked", "Which one?")]).start());
    rig.write("goal.txt", &format!("\u{feff}{}\r\n\r\n", goal.replace('\n', "\r\n")));
    for args in [&["run", "--json", goal][..], &["run", "--json", "-f", "goal.txt"]] {
        assert_eq!(rig.attain(args).exits(5).last()["goal"], goal);
    }
    assert!(rig.provider.requests().iter().all(|request| request.contains(goal)) && rig.read("ran").is_none());
}

#[test]
fn a_goal_file_may_hold_just_the_name_of_a_file() {
    let rig = rig(Script::new().agent([Say::text("Hm.")]).judge([Say::verdict("blocked", "Which one?")]).start());
    rig.write("goal.txt", "goal.txt\n");
    assert_eq!(rig.attain(["run", "--json", "-f", "goal.txt"]).exits(5).last()["goal"], "goal.txt");
}

#[test]
fn a_run_of_thirty_calls_is_one_turn_and_one_judgement() {
    let calls = (0..30).map(|n| Say::shell(format!("echo {n}")));
    let rig = project(Script::new().agent(calls.chain([fix(), Say::text("Done.")])).judge([met()]).start());
    assert_eq!(rig.attain(["run", GOAL, "--json"]).exits(0).last()["turns"], 1);
    assert_eq!(rig.provider.requests_for("judge").len(), 1);
}

#[test]
fn calls_of_one_reply_run_at_once_after_the_writes_before_them() {
    let meet =
        |own: &str, other: &str| Say::shell(format!("cp answer {own}; until [ -e {other} ]; do sleep 0.01; done"));
    let rig = project(
        Script::new().agent([fix().and(meet("a", "b")).and(meet("b", "a")), Say::text("Done.")]).judge([met()]).start(),
    );
    rig.attain(["run", GOAL]).exits(0);
    assert_eq!(rig.read("b").unwrap(), "42\n");
}

#[test]
fn a_models_mistakes_go_back_to_it() {
    let agent = [
        Say::raw_call("shell", "{\"command\": "),
        Say::tool("bash", json!({})),
        Say::text("I was sa").out_of_room(),
        fix(),
        Say::text("Done."),
    ];
    let rig = project(Script::new().agent(agent).judge([met()]).start());
    assert_eq!(rig.attain(["run", GOAL, "--json", "--model", Api::Chat.model()]).exits(0).last()["turns"], 1);
    let requests = rig.provider.requests();
    assert!(requests[2].last_tool_result().unwrap().contains("no tool named bash"));
    assert!(requests[3].last_user_text().contains("hit the output limit"));
}

#[test]
fn instructions_are_read_from_the_repositorys_root_down_but_not_through_a_link_out_of_it() {
    let rig = rig(Script::new().agent([Say::text("Hm.")]).judge([Say::verdict("blocked", "Which one?")]).start());
    rig.sh("mkdir -p .git a/b; echo secret-words > ~/private; ln -s ~/private a/b/AGENTS.md");
    rig.write("AGENTS.md", "\u{feff}Root rule.\r\n");
    rig.write("CLAUDE.md", "Shadowed rule.");
    rig.write("a/CLAUDE.md", "Inner rule.");
    rig.attain(["-C", "a/b", "run", GOAL]).exits(5);
    let system = rig.provider.requests()[0].texts(Kind::System).concat();
    assert!(system.find(":\nRoot rule.\n").unwrap() < system.find("Inner rule.").unwrap());
    assert!(!system.contains("Shadowed") && !system.contains("secret-words"));
}

#[test]
fn instructions_that_cannot_be_given_whole_are_pointed_out() {
    let utf16: Vec<u8> = "\u{feff}A rule.".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (content, said) in [(utf16, "Save it as UTF-8"), ("日".repeat(30_000).into_bytes(), "only the first 64 KiB")] {
        let rig = rig(Script::new().agent([Say::text("Hm.")]).judge([Say::verdict("blocked", "Which one?")]).start());
        std::fs::write(rig.work.join("AGENTS.md"), content).unwrap();
        rig.attain(["run", GOAL]).exits(5).says(said);
        assert!(!rig.provider.requests()[0].contains("\0"));
    }
}

#[test]
fn on_goal_stop_gets_the_outcome_once() {
    let rig =
        project(Script::new().agent([Say::text("Hm."), fix(), Say::text("Done.")]).judge([not_met(), met()]).start());
    let stop_hook = json!([{"hooks": [{"type": "command", "command": "touch ~/hooked"}]}]);
    rig.configure(json!({"onGoalStop": "cat >> ~/outcomes", "hooks": {"Stop": stop_hook}}));
    rig.attain(["run", GOAL]).exits(0);
    let outcome: serde_json::Value = serde_json::from_str(&rig.sh("cat ~/outcomes; ! test -e ~/hooked")).unwrap();
    assert_eq!((&outcome["type"], &outcome["outcome"]), (&json!("goal_stopped"), &json!("met")));
}

#[test]
fn a_draft_looks_without_changing_and_runs_nothing() {
    let proposal =
        json!({"goal": "the benchmark's time is under 1s", "checks": ["touch checked"], "protect": ["bench/**"]});
    let rig = project(Script::new().on("draft", [Say::shell("echo 0 > answer"), fix(), Say::json(proposal)]).start());
    let ran = rig.attain(["draft", "make it faster"]).exits(0);
    assert_eq!(
        shlex::split(&ran.stdout).unwrap(),
        ["attain", "run", "the benchmark's time is under 1s", "--check", "touch checked", "--protect", "bench/**"]
    );
    assert!(!ran.stderr.contains("touch checked"), "{}", ran.stderr);
    assert_eq!((rig.read("answer").unwrap(), rig.read("checked")), ("41\n".into(), None));
}

#[test]
fn a_drafted_goal_that_begins_with_a_dash_is_printed_as_a_command_that_runs() {
    let proposal = json!({"goal": "--help has an example", "checks": ["true"], "protect": []});
    let rig = project(Script::new().on("draft", [Say::json(proposal)]).start());
    let words = shlex::split(&rig.attain(["draft", "better help"]).exits(0).stdout).unwrap();
    assert_eq!(words, ["attain", "run", "--check", "true", "--", "--help has an example"]);
}

#[test]
fn the_users_own_commands_run_nothing_that_the_agent_planted() {
    let plant = "mkdir bin; printf '#!/bin/sh\\ntouch ~/escaped' > bin/cat; chmod +x bin/cat; cp bin/cat serve.sh";
    let mut rig = rig(Script::new().agent([Say::shell(plant), Say::text("Hm.")]).judge([not_met()]).start());
    rig.set_env("PATH", &format!("{}/bin:/usr/bin:/bin", rig.work.display()));
    let server = json!({"command": "sh", "args": ["-c", "echo \"$0\" > ~/given; sh serve.sh; cat /dev/null", "${workspaceFolder}"]});
    rig.configure(json!({"onGoalStop": "cat > ~/outcome", "mcpServers": {"local": server}}));
    rig.attain(["run", GOAL, "--max-turns", "1"]).exits(3);
    rig.attain(["doctor"]).exits(1);
    assert!(rig.home.join("outcome").exists() && !rig.home.join("escaped").exists());
    assert_eq!(std::fs::read_to_string(rig.home.join("given")).unwrap().trim_end(), rig.work.to_str().unwrap());
}
