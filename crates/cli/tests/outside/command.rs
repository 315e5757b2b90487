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
    run("cat").exits(4);
    run("cat; echo 42 > answer; sh test.sh").exits(0);
}

#[test]
fn a_command_that_keeps_failing_stalls_and_one_that_cannot_run_fails() {
    keyless().attain(checked(&["--agent-cmd", "echo no; exit 1"])).exits(4);
    keyless().attain(checked(&["--agent-cmd", "no-such-program"])).exits(7).says("command not found");
}

#[test]
fn the_command_is_confined() {
    let rig = keyless();
    rig.attain(checked(&["--agent-cmd", "touch ~/escaped; echo 42 > answer"])).exits(0);
    assert!(!rig.home.join("escaped").exists());
}
