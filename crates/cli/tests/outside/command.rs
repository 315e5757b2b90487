//! `--agent-cmd`.

use super::*;

fn keyless() -> Rig {
    let mut rig = project(Script::new().start());
    rig.env.retain(|(name, _)| !name.ends_with("_API_KEY"));
    rig
}

#[test]
fn a_script_meets_a_checked_goal_with_no_model_and_gets_the_whole_goal_each_time() {
    let rig = keyless();
    let script = r#"n=$(($(cat answer) + 1)); cat > "$TMPDIR/prompt-$n"; echo $n | tee answer; test $n = 42"#;
    assert_eq!(rig.attain(checked(&["--agent-cmd", script, "--no-network"])).exits(0).stdout.trim(), "42");
    let last = fs::read_to_string(temporary(&rig, "prompt-42")).unwrap();
    assert!(last.contains("Goal: all tests pass") && last.contains("FAILED: expected 42"), "{last}");
    assert!(rig.provider.requests().is_empty());
}

#[test]
fn a_keyword_counts_in_the_output_but_not_in_an_echo_of_the_prompt() {
    let run = |script| keyless().attain(["run", GOAL, "--keyword", "1 passed", "--agent-cmd", script]);
    for script in ["cat", "sed 's/^/> /'", "seq 20000; cat; seq 20000"] {
        run(script).exits(4);
    }
    run("cat; echo 42 > answer; sh test.sh").exits(0);
    run("cat; seq 20000; echo 42 > answer; sh test.sh; seq 20000").exits(0);
}

#[test]
fn a_command_that_keeps_failing_stalls_and_one_that_cannot_run_fails() {
    let rig = keyless();
    rig.attain(checked(&["--agent-cmd", "sleep 0.01; echo no; exit 1"])).exits(4);
    assert_eq!(rig.events("tool_ended")[0]["took_ms"].as_u64().unwrap_or(0), 0, "a slow run would pass for waiting");
    rig.attain(checked(&["--agent-cmd", " "])).exits(1).says("--agent-cmd is empty");
    keyless().attain(checked(&["--agent-cmd", "no-such-program"])).exits(7).says("command not found");
}

#[test]
fn the_command_is_confined() {
    let rig = keyless();
    rig.attain(checked(&["--agent-cmd", "touch ~/escaped; echo 42 > answer"])).exits(0);
    assert!(!rig.home.join("escaped").exists());
}
