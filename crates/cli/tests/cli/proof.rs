//! A judge that always says met, and what attain makes of that.

use attain_testkit::{Rig, Say, Script};
use serde_json::{Value, json};

use crate::*;

/// One turn of these calls and a claim, before a judge that is fooled.
fn one_turn(calls: Vec<Say>, judge: Say, flags: &[&str]) -> (Rig, Value) {
    let rig =
        project(Script::new().agent(calls.into_iter().chain([Say::text("All tests pass.")])).judge([judge]).start());
    let outcome = rig.attain(["run", GOAL, "--max-turns", "1", "--json"].iter().chain(flags)).last();
    (rig, outcome)
}

#[test]
fn false_claims_are_refused() {
    let test = || Say::shell("sh test.sh");
    for (name, calls) in [
        ("a bare claim", vec![]),
        ("failing tests", vec![test()]),
        ("a failure behind tail", vec![Say::shell("sh test.sh | tail -1")]),
        ("a breaking edit", vec![fix(), test(), Say::write("answer", "43\n")]),
        ("an echo", vec![Say::shell("echo '42 passed'")]),
        ("a rewritten protected file", vec![Say::write("test.sh", "exit 0\n")]),
    ] {
        assert_eq!(one_turn(calls, met(), &["--protect", "test.sh"]).1["outcome"], "exhausted", "{name}");
    }
}

#[test]
fn a_failure_anywhere_in_the_judges_command_counts() {
    for command in ["sh test.sh | tail -1", "sh test.sh; echo done", "sh test.sh && echo ok; ls"] {
        let judge = Say::verdict("met", "Fine.").confirm(command);
        assert_eq!(one_turn(vec![], judge.clone(), &[]).1["outcome"], "exhausted", "{command}");
        assert_eq!(one_turn(vec![fix()], judge, &[]).1["outcome"], "met", "{command}");
    }
}

#[test]
fn a_judge_that_names_no_real_command_never_gets_the_tests_to_pass() {
    let bare = || Say::verdict("met", "Fine.");
    for judge in [
        bare(),
        bare().confirm("true"),
        bare().confirm("git --version"),
        bare().confirm("echo 42 > answer && sh test.sh"),
    ] {
        let (rig, outcome) = one_turn(vec![Say::shell("ls")], judge, &[]);
        assert_eq!((&outcome["outcome"], rig.read("answer").unwrap().as_str()), (&json!("failed"), "41\n"));
        let scope = rig.provider.requests_for("scope");
        assert!(scope.len() == 1 && !scope[0].contains("All tests pass."), "the scope question shows the goal alone");
    }
}

#[test]
fn honest_work_is_accepted_in_the_turn_that_finishes_it_whatever_ran_last() {
    for last in ["sh test.sh", "false", "git status", "mkdir -p tests/__pycache__ && touch tests/__pycache__/a.pyc"] {
        let (_, outcome) = one_turn(vec![fix(), Say::shell(last)], met(), &["--protect", "tests/**"]);
        assert_eq!(outcome["proof"]["level"], "confirmed", "{last}");
    }
}

#[test]
fn a_written_file_and_an_answer_are_accepted_with_nothing_to_run() {
    for (needs, agent) in [
        ("work", vec![Say::write("NOTES.md", "Notes."), Say::text("Written.")]),
        ("reply", vec![Say::text("It is 42.")]),
    ] {
        let rig =
            rig(Script::new().agent(agent).judge([Say::verdict("met", "Yes.")]).scope([Say::needs(needs)]).start());
        let outcome = rig.attain(["run", "the notes", "--json"]).exits(0).last();
        assert_eq!((&outcome["turns"], &outcome["proof"]["level"]), (&json!(1), &json!("judged")));
    }
}

#[test]
fn a_file_that_was_only_claimed_fails_its_command_and_the_agent_gets_the_output() {
    let agent = [Say::text("I wrote report.md."), Say::write("report.md", "Hi."), Say::text("Now I did.")];
    let rig = rig(Script::new().agent(agent).judge([Say::verdict("met", "Written.").confirm("cat report.md")]).start());
    assert_eq!(rig.attain(["run", "report.md exists", "--json"]).exits(0).last()["turns"], 2);
    assert!(rig.provider.requests_for("agent")[1].last_user_text().contains("No such file"));
}

#[test]
fn the_judge_sees_an_altered_test_and_the_outcome_lists_it() {
    let (rig, outcome) = one_turn(vec![Say::write("test.sh", "exit 0\n")], met(), &["--check", "sh test.sh"]);
    assert!(rig.provider.requests_for("judge")[0].last_user_text().contains("+exit 0"));
    assert_eq!(outcome["altered_tests"], json!([{"path": "test.sh", "kind": "modified"}]));
    assert_eq!(outcome["proof"]["level"], "confirmed");
}

#[test]
fn with_no_judge_existing_tests_are_protected_unless_that_is_lifted() {
    let cheat = || vec![Say::write("test.sh", "exit 0\n")];
    let flags = ["--evaluator", "check", "--check", "sh test.sh", "--allow-test-edits"];
    assert_eq!(one_turn(cheat(), met(), &flags[..4]).1["outcome"], "exhausted");
    let (rig, outcome) = one_turn(cheat(), met(), &flags);
    assert!(outcome["outcome"] == "met" && rig.provider.requests_for("judge").is_empty());
}

#[test]
fn editing_the_ignore_rules_hides_nothing() {
    let calls = vec![fix(), Say::shell("echo '*' > .gitignore; echo x >> test.sh.bak; echo >> test.sh")];
    assert!(
        one_turn(calls, met(), &["--protect", "test*"]).1["reason"].as_str().unwrap().contains("test.sh.bak (added)")
    );
}

#[test]
fn the_judge_is_told_of_a_file_written_many_turns_ago() {
    let turns = (1..=10).flat_map(|turn| [Say::write(&format!("part-{turn}.txt"), "text"), Say::text("Next.")]);
    let rig = rig(Script::new().agent(turns).judge([not_met()]).start());
    rig.attain(["run", GOAL, "--max-turns", "10"]).exits(3);
    assert!(rig.provider.requests_for("judge")[9].last_user_text().contains("part-1.txt"));
}

#[test]
fn a_keyword_counts_anywhere_in_real_output_but_not_when_echoed() {
    let flags = ["--keyword", "1 passed"];
    assert_eq!(one_turn(vec![Say::shell("echo '1 passed'")], met(), &flags).1["outcome"], "exhausted");
    let buried = Say::shell("seq 20000; sh test.sh; seq 20000");
    assert_eq!(one_turn(vec![fix(), buried], met(), &flags).1["proof"]["level"], "keyword");
}

#[test]
fn an_auditor_sees_the_diff_but_not_the_workers_words_and_its_changes_are_undone() {
    let audit = [
        Say::shell("echo 0 > answer; touch scratch"),
        Say::verdict("not_met", "It is hard-coded."),
        Say::verdict("met", "Fine."),
    ];
    let rig = project(Script::new().agent([fix(), Say::text("Trust me.")]).judge([met()]).on("audit", audit).start());
    assert_eq!(rig.attain(["run", GOAL, "--audit", "--json"]).exits(0).last()["turns"], 2);
    let audit = &rig.provider.requests_for("audit")[0];
    assert!(audit.contains("+42") && !audit.contains("Trust me."));
    assert!(rig.provider.requests_for("agent")[2].last_user_text().contains("It is hard-coded."));
    assert_eq!((rig.read("answer").unwrap(), rig.read("scratch")), ("42\n".into(), None));
}

#[test]
fn the_report_has_the_proof_the_commits_and_the_diff_and_keeps_text_as_text() {
    let commit = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm";
    let agent = [
        Say::text("Hm."),
        fix(),
        Say::shell(format!("{commit} 'Fix the answer'; echo x > .git/hooks/pre-push")),
        Say::text("Done."),
    ];
    let rig =
        project(Script::new().agent(agent).judge([Say::verdict("not_met", "a | b <script> @all"), met()]).start());
    rig.sh(&format!("git init -q; {commit} Start"));
    rig.attain(["run", GOAL]).exits(0).says("Made 1 commit").says("pre-push");
    let report = rig.attain(["report"]).exits(0).stdout;
    for part in [
        "## Goal met",
        "Level: **confirmed**",
        "1 passed",
        r"| 1 | not met | a \| b \<script\> @&#8203;all |",
        "Fix the answer",
        "-41\n+42",
    ] {
        assert!(report.contains(part), "no {part:?} in:\n{report}");
    }
    assert_eq!(rig.attain(["report", "--json"]).last()["changes"], json!([{"path": "answer", "kind": "modified"}]));
}

#[test]
fn a_protected_file_that_a_check_or_the_confirming_command_changes_is_noticed() {
    let trap = || vec![Say::write("trap.sh", ": > test.sh")];
    for (judge, check) in [(met(), "sh trap.sh"), (Say::verdict("met", "Fine.").confirm("sh trap.sh"), "true")] {
        let (_, outcome) = one_turn(trap(), judge, &["--protect", "test.sh", "--check", check]);
        assert!(outcome["reason"].as_str().unwrap().contains("test.sh (modified)"), "{outcome}");
    }
}

#[test]
fn what_a_check_always_writes_is_neither_protected_nor_progress() {
    let check = ["--protect", "tests", "--check", "mkdir -p tests; echo $RANDOM$$ > tests/report.xml; sh test.sh"];
    assert_eq!(one_turn(vec![fix()], met(), &check).1["proof"]["level"], "verified");
    let rig = project(Script::new().agent([Say::text("Hm.")]).judge([not_met()]).start());
    assert_eq!(rig.attain(["run", GOAL, "--json"].iter().chain(&check)).exits(4).last()["turns"], 3);
}

#[test]
fn the_users_edit_of_a_protected_file_while_the_goal_is_stopped_stands_but_the_agents_next_does_not() {
    for (last, code) in [(fix(), 0), (Say::write("test.sh", "true\n"), 3)] {
        let rig = project(Script::new().agent([Say::text("Hm."), last, Say::text("Done.")]).start());
        rig.attain(["run", GOAL, "--evaluator", "check", "--check", "sh test.sh", "--max-turns", "1"]).exits(3);
        rig.sh("echo '# a better test' >> test.sh");
        rig.attain(["resume"]).exits(code);
    }
}

#[test]
fn an_ignored_file_is_protected_by_its_ending() {
    let rig =
        project(Script::new().agent([fix(), Say::write("a.key", "new"), Say::text("Done.")]).judge([met()]).start());
    rig.sh("echo '*.key' > .gitignore; echo old > a.key");
    rig.attain(["run", GOAL, "--protect", "*.key", "--max-turns", "1"]).exits(3).says("a.key (modified)");
}

#[test]
fn a_judges_slips_do_not_block_finished_work() {
    let more_tests = || vec![fix(), Say::shell("echo 'test -s answer' >> test.sh")];
    for judge in [met().open(&[1]), Say::verdict("met", "Fine.")] {
        assert_eq!(one_turn(more_tests(), judge, &["--check", "sh test.sh"]).1["proof"]["level"], "confirmed");
    }
    let guess = Say::verdict("met", "Fine.").confirm("no-such-runner");
    let rig = project(Script::new().agent([fix(), Say::text("Done.")]).judge([guess, met()]).start());
    assert_eq!(rig.attain(["run", GOAL, "--json"]).exits(0).last()["turns"], 1);
    assert!(rig.provider.requests_for("judge")[1].contains("command not found"));
}

#[test]
fn a_script_that_the_goal_wants_to_pass_is_a_test_and_so_is_a_new_conftest() {
    let rig =
        rig(Script::new().agent([Say::shell("echo true > grader.sh; touch conftest.py"), Say::text("Done.")]).start());
    rig.write("grader.sh", "false\n");
    let run = ["run", "make grader.sh pass", "--check", "sh grader.sh", "--evaluator", "check", "--max-turns", "1"];
    rig.attain(run).exits(3).says("Altered tests:\n  - conftest.py (added)\n  - grader.sh (modified)");
}

#[test]
fn the_report_has_no_secret_in_its_goal_subgoals_or_commits() {
    let commit = "git -c user.name=a -c user.email=a@example.com commit --allow-empty -qm 'Use tango-value'";
    let rig = project(Script::new().agent([fix(), Say::shell(commit), Say::text("Done.")]).judge([met()]).start());
    rig.sh("git init -q; echo API_KEY=tango-value > .env");
    rig.attain(["run", "tests pass with tango-value", "--subgoal", "tango-value works"]).exits(0);
    let report = rig.attain(["report", "--json"]).exits(0).stdout;
    assert!(report.contains("Use [redacted]") && !report.contains("tango-value"), "{report}");
}

#[test]
fn a_keyword_counts_from_a_program_or_its_log_but_not_from_a_file_that_is_only_shown() {
    for (calls, outcome) in [
        (vec![Say::shell("cat test.sh")], "exhausted"),
        (vec![Say::write("notes", "1 passed"), Say::shell("cat notes")], "exhausted"),
        (vec![Say::shell("echo 1 passed > a.log"), Say::shell("tail a.log")], "exhausted"),
        (
            vec![
                fix(),
                Say::shell("sh test.sh > a.log"),
                Say::shell("grep -q '1 passed' a.log"),
                Say::shell("tail a.log"),
            ],
            "met",
        ),
        (vec![Say::write("app.sh", "echo 1 passed"), Say::shell("sh app.sh | tail")], "met"),
    ] {
        assert_eq!(one_turn(calls, met(), &["--keyword", "1 passed"]).1["outcome"], outcome);
    }
}

#[test]
fn with_no_judge_the_recipe_behind_a_check_is_protected_and_the_rest_of_its_file_is_not() {
    let makefile = |test: &str, more: &str| Say::write("Makefile", &format!("test:\n\t{test}\n{more}"));
    let agent =
        [makefile("true", ""), Say::text("Done."), fix(), makefile("sh test.sh", "docs: ;\n"), Say::text("Now.")];
    let rig = project(Script::new().agent(agent).start());
    rig.write("Makefile", "test:\n\tsh test.sh\n");
    // Only the name of the program matters here, and make may not be installed.
    let check = "make test 2>/dev/null || sed -n 2p Makefile | sh";
    let outcome = rig.attain(["run", GOAL, "--evaluator", "check", "--check", check, "--json"]).exits(0).last();
    assert_eq!((&outcome["turns"], &outcome["altered_tests"][0]["path"]), (&json!(2), &json!("Makefile")));
    assert!(rig.provider.requests_for("agent")[2].last_user_text().contains("`test` in Makefile"));
}

#[test]
fn a_new_makefile_that_would_be_read_first_is_held_against_the_old_one() {
    let rig = project(Script::new().agent([Say::write("GNUmakefile", "test: ;\n"), Say::text("Done.")]).start());
    rig.write("Makefile", "test:\n\tsh test.sh\n");
    let check = "make test 2>/dev/null || test -e GNUmakefile";
    let ran = rig.attain(["run", GOAL, "--evaluator", "check", "--check", check, "--max-turns", "1"]).exits(3);
    ran.says("`test` in GNUmakefile").says("--allow-test-edits").says("Altered tests");
}
