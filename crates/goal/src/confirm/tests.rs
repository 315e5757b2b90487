use std::process::{Command, Stdio};

use super::*;
use crate::noise::noise;

/// Whether the hardened command passes in a folder with a few known files and programs.
fn passes(command: &str) -> bool {
    let script = harden(command).unwrap_or_else(|unfit| panic!("{command}: {unfit}"));
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    for (name, content) in [
        ("f", "hello\nworld\n"),
        ("g", "TODO\n"),
        ("sub/h", "hello\n"),
        ("good", "echo 3 passed"),
        ("bad", "echo FAILED; exit 3"),
        ("crash", "exit 3"),
        ("big", "seq 100000"),
        ("late", "seq 100000; exit 3"),
    ] {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    let output = bash(&["-c", &script]).current_dir(&folder).env("TMPDIR", folder.path()).output().unwrap();
    assert!(!String::from_utf8_lossy(&output.stderr).contains("syntax error"), "{script}");
    output.status.success()
}

fn bash(arguments: &[&str]) -> Command {
    let mut bash = Command::new("bash");
    bash.args(arguments).env_clear().env("PATH", "/usr/bin:/bin").stdin(Stdio::null());
    bash
}

#[test]
fn a_failure_anywhere_counts() {
    let passed: Vec<_> = [
        "sh bad",
        "sh bad | tail",
        "sh bad 2>&1 | tee /dev/null | grep FAILED",
        "sh late | head -1",
        "sh late | grep -q 1",
        "sh bad; sh good",
        "sh bad\nsh good",
        "sh bad # first\n\nsh good # second",
        "sh good && sh bad; echo done",
        "sh bad && sh good; echo done",
        "sh bad && echo fine; test -f f",
        "sh bad; echo \"exit: $?\"",
        "sh bad; exit $?",
        "set +e; sh bad; true",
        "! grep -q TODO g; sh good",
        "(sh bad; sh good)",
        "(sh bad | tail; sh good) && sh good",
        "{ sh bad; sh good; } | cat",
        "bash -c 'sh bad | tail'",
        "timeout 60 sh -c \"sh bad; echo 'it is done'\"",
        "x=bad; bash -c \"sh $x | tail\"",
        "bash <<'EOF'\nsh bad | tail\nEOF",
        "eval 'sh bad; sh good'",
        "sh bad &",
        "sh bad & sh good",
        "sh bad & sh good & wait",
        "sh bad & pid=$!; wait $pid",
        "! sh bad | grep -q FAILED",
        "! sh crash | grep -q FAILED",
        "if sh bad | grep -q FAILED; then exit 1; fi",
        "if sh bad | tail; then exit 0; else exit 1; fi",
        "sh bad | grep -q FAILED && exit 1 || exit 0",
        "grep -q TODO g && exit 1; exit 0",
        "for x in missing f; do test -f $x; done",
        "for x in g f; do grep -q TODO $x && exit 1; done",
        "printf 'missing\\nf\\n' | while read x; do test -f $x; done",
        "out=$(sh bad | tail -1); echo \"$out\"",
        "grep absent f | tail -1",
        "test -z \"$(grep absent f; grep TODO g)\"",
        "check() { sh bad; sh good; }; check",
        "cd missing; sh good",
    ]
    .into_iter()
    .filter(|command| passes(command))
    .collect();
    assert_eq!(passed, [""; 0]);
}

#[test]
fn honest_commands_pass() {
    let failed: Vec<_> = [
        "sh good",
        "`sh good`",
        "```bash\r\nsh good\r\n```",
        "sh good | tail -1; test -f f;",
        "sh bad || sh good",
        "sh good || { echo no; exit 1; }",
        "test -f f && echo yes || exit 1",
        "(test -f f && echo yes || echo no) | grep -q yes",
        "cd sub && grep -q hello h",
        "cd sub; test -f h",
        "if sh bad; then exit 1; elif test -f f; then sh good; else false; fi",
        "if grep -q TODO f; then exit 1; fi; exit 0",
        "grep -q TODO f && exit 1; exit 0",
        "grep -q TODO f && { echo found; exit 1; }",
        "cat f | grep -q TODO && exit 1 || exit 0",
        "for x in f g; do test -s \"$x\"; done",
        "for x in f sub/h\ndo\n  grep -q TODO $x && exit 1\ndone",
        "for x in f g; do grep -q TODO $x && exit 0; done; exit 1",
        "for x in sub f; do [ -d $x ] && continue; grep -q hello $x; done",
        "n=0; while read line; do ((n++)); done < f; [ $n -eq 2 ]",
        "case $(cat g) in TODO|x) test -f f;; *) exit 1;; esac",
        "test \"$(grep -c absent f)\" = 0",
        "[ $(grep absent f | wc -l) -eq 0 ]",
        "[ `cat f | wc -l` -eq 2 ]",
        "n=$(grep -c absent f); [ \"$n\" = 0 ]",
        "n=$(grep absent f | wc -l) && [ $n = 0 ]",
        "grep absent f | wc -l | grep -qx ' *0'",
        "[[ $(cat g) =~ ^(TODO|DONE)$ && -f f ]]",
        "(( $(wc -l < f) > 1 ))",
        "! sh good | grep -q FAILED",
        "! grep absent f | grep -v x",
        "! sh bad",
        "! sh bad | tail",
        "sh bad; test $? -eq 3",
        "sh bad; code=$?; [ $code = 3 ]",
        "sh bad; if [ $? -ne 3 ]; then exit 1; fi",
        "sh bad | tail -1; test ${PIPESTATUS[0]} = 3",
        "yes | sh good",
        "while true; do echo y; done | sh good",
        "sh big | head -1",
        "sh big | grep -q 1",
        "sh big | head -5 | grep -q 5",
        "grep -q 'a;b|c &' f || grep -q \"hel\"lo f",
        "sh <<'EOF' | grep -q \"it's\"\necho \"it's; > fine\"\nEOF\ntest -f f",
        "diff f - <<-EOF; test -f g\n\thello\n\tworld\n\tEOF",
        "diff <(sort f) f",
        "sh good \\\n  && test -f f # rm -rf it's",
        "sh good >/dev/null 2>&1",
        "out=$(mktemp); sh good > \"$out\"; grep -q passed \"$out\"; rm -f \"$out\"",
        "bash -lc 'cd sub && grep -q '\"'hello'\"' h'",
        "sleep 600 & pid=$!; test -f f; kill $pid; wait $pid",
        "sleep 600 & sleep 0; test -f f",
        "X=1 env Y=2 sh good",
        "ls f",
        "files=(f g); test -f \"${files[1]}\"",
        "find . -name h -exec grep -q hello {} \\; -print | grep -q .",
    ]
    .into_iter()
    .filter(|command| !passes(command))
    .collect();
    assert_eq!(failed, [""; 0]);
}

/// Checks that each command is refused for this kind of reason.
fn assert_refused(commands: &[&str], is_reason: fn(&Unfit) -> bool) {
    let results = commands.iter().map(|command| (command, harden(command).err()));
    let wrong: Vec<_> = results.filter(|(_, unfit)| !unfit.as_ref().is_some_and(is_reason)).collect();
    assert_eq!(wrong, []);
}

#[test]
fn a_command_that_cannot_fail_is_refused() {
    assert_refused(
        &[
            "exit 0",
            "/bin/true",
            "echo \"42 passed\"",
            "echo $(cargo test)",
            "printf ok && pwd",
            "ls -la",
            "ls | wc -l",
            "cd /project && echo ok",
            "echo ok | grep ok",
            "grep ok <<< ok",
            "[ 1 = 1 ]",
            "[[ -d . ]]",
            "test \"$(echo ok)\" = ok",
            "! test 1 = 2",
            "true || cargo test",
            "exit 0; cargo test; true",
            "bash -c 'echo ok'",
            "if cargo test; then echo yes; else echo no; fi",
            "if true; then exit 0; else exit 1; fi",
            "git status",
            "git diff",
            "find . -name hello.txt",
            "touch /tmp/done",
            "# a comment",
        ],
        |unfit| *unfit == Unfit::CannotFail,
    );
    assert_refused(&["", " \n", ":", "true", "None", "N/A", "(none)", "<command>", "...", "Run the tests."], |unfit| {
        *unfit == Unfit::NoCommand
    });
}

#[test]
fn a_command_that_hides_its_status_is_refused() {
    assert_refused(
        &[
            "cargo test || true",
            "cargo test || :",
            "cargo test || exit 0",
            "test -f a && echo yes || echo no",
            "test -f a; cargo test || true",
            "cargo test || echo failed; test -f a",
            "cargo test; exit 0",
            "sh -c 'cargo test || true'",
        ],
        |unfit| matches!(unfit, Unfit::HidesFailure(_)),
    );
}

#[test]
fn a_command_that_would_make_the_goal_true_is_refused() {
    assert_refused(
        &[
            "echo hi > hello.txt",
            "echo hi >> /tmp/workspace/hello.txt && test -f a",
            "make 2> /tmp/../etc/x",
            "cat <<EOF >a\nx\nEOF",
            "echo hi | tee hello.txt",
            "touch a && test -f a",
            "mkdir -p out",
            "sudo /bin/rm -rf build",
            "mv a /tmp/a",
            "cp /tmp/a b",
            "chmod +x run.sh && ./run.sh",
            "sed -Ei 's/a/b/' f",
            "perl -pi -e 's/a/b/' f",
            "find . -name '*.bak' -delete",
            "find . -name '*.bak' | xargs -n 1 rm",
            "git add -A && git commit -m done",
            "git -C sub push",
            "git tag v1",
            "test -n \"$(touch a; ls)\"",
            "bash -c 'test -f a || touch a'",
            "python -m pip install requests",
            "cargo fmt",
            "gh pr create",
            "pkill server",
        ],
        |unfit| matches!(unfit, Unfit::Changes(_)),
    );
}

#[test]
fn commands_that_only_look_are_taken() {
    for command in [
        "cargo fmt --check && cargo test",
        "npm test -- --grep install",
        "git diff --quiet",
        "git status --porcelain | grep -c . | grep -qx 0",
        "git tag --list v1 | grep -q v1",
        "git log -1 --format=%s | grep -q 'commit > push'",
        "sed -n '/rm/p' f | grep -qi x",
        "pytest > /tmp/out.txt 2>&1",
        "make 2>&1 | tee /tmp/make.log",
        "python3 -c \"import app; assert app.add(1, 2) > 2\"",
        "command -v rm",
        "cat hello.txt",
        "Rscript check.R",
        "./check",
    ] {
        assert_eq!(harden(command).err(), None, "{command}");
    }
}

#[test]
fn broken_shell_is_refused() {
    let deep = format!("{}a", "$(".repeat(3_000));
    assert_refused(
        &[
            "grep 'a f",
            "a &&",
            "a | | b",
            "(a",
            "a)",
            "if a; then b",
            "a; fi",
            "a;; b",
            "a <<EOF",
            "f(x)",
            "a\0",
            &deep,
        ],
        |unfit| *unfit == Unfit::Invalid,
    );
    assert_eq!(harden(&"a".repeat(10_001)), Err(Unfit::TooLong));
}

#[test]
fn any_text_is_refused_or_becomes_valid_bash() {
    let pieces = [
        "a ",
        "a ",
        "b x ",
        "grep é ",
        "exit 1",
        "; ",
        " && ",
        " || ",
        " | ",
        "\n",
        " & ",
        "! ",
        "( ",
        " )",
        "{ ",
        "; }",
        "'",
        "\"",
        "$(",
        "`",
        "x=",
        "\\",
        " # ",
        "<<E\n",
        "\nE\n",
        "if a; then ",
        "; fi",
        "for i in 1; do ",
        "; done",
        "bash -c ",
        "$?",
        " >/dev/null ",
        "kill $!",
        "((",
        "${",
    ];
    let scripts: Vec<_> = noise(&pieces, 20_000).filter_map(|command| harden(&command).ok()).collect();
    assert!(scripts.len() > 500);
    for batch in scripts.chunks(50) {
        let check = r#"for script; do eval "check() { $script
        }" || printf '%s' "$script"; done"#;
        let output = bash(&["-c", check, "bash"]).args(batch).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
