use attain_protocol::Evaluator;

use super::*;
use crate::noise::noise;

/// Whether this change is protected, and whether it is an altered test.
fn standing(spec: &GoalSpec, path: &str, kind: ChangeKind) -> (bool, bool) {
    let scan = scan(spec, TreeId("t".into()), &[Change { path: path.into(), kind }]);
    (!scan.protected.is_empty(), !scan.altered_tests.is_empty())
}

fn checked_by(check: &str) -> GoalSpec {
    GoalSpec { checks: vec![check.into()], evaluator: Evaluator::Check, ..GoalSpec::new("fix primes.py") }
}

#[test]
fn patterns_match_as_in_gitignore() {
    for (pattern, inside, outside) in [
        ("tests", "a/tests/b/c.py", "tests2/a.py"),
        ("tests/", "tests/a.py", "tests"),
        ("./tests/**", "tests/a/b.py", "a/tests/b.py"),
        ("./Makefile", "Makefile", "sub/Makefile"),
        ("*.lock", "a/b/Cargo.lock", "lock"),
        ("src/*.rs", "src/a.rs", "src/a/b.rs"),
        ("**/*.{yml,yaml}", ".github/ci.yml", "ci.json"),
        ("app/[id]", "app/[id]/page.tsx", "app/id/page.tsx"),
        ("données", "données/é.csv", "donnees/e.csv"),
    ] {
        let spec = GoalSpec { protect: vec![pattern.into()], ..GoalSpec::new("x") };
        for kind in [ChangeKind::Added, ChangeKind::Modified, ChangeKind::Removed] {
            assert_eq!([inside, outside].map(|path| standing(&spec, path, kind).0), [true, false], "{pattern}");
        }
    }
}

#[test]
fn a_pattern_that_could_never_match_is_refused() {
    for pattern in ["", "/home/me/tests", "../x", "~/x", "!tests", "a[", "{a,b"] {
        assert!(validate(pattern).is_err(), "{pattern}");
    }
}

#[test]
fn tests_are_known_by_their_names() {
    let spec = GoalSpec::new("x");
    for path in [
        "tests/data.json",
        "test_app.py",
        "pkg/a_test.go",
        "src/a.test.tsx",
        "spec/helper.rb",
        "src/test/java/A.java",
        "App.Tests/A.cs",
        "conftest.py",
        "src/snapshots/a.snap",
        "src/parser/tests.rs",
        "jest.config.js",
    ] {
        assert_eq!(standing(&spec, path, ChangeKind::Removed), (false, true), "{path}");
        assert_eq!(standing(&spec, path, ChangeKind::Added), (false, test_files::is_setup(path)), "{path}");
    }
    for path in
        ["latest.py", "contest/a.py", "spec/api.md", "test.txt", "tests/README.md", "tests/run.log", "goal_spec.rs"]
    {
        assert_eq!(standing(&spec, path, ChangeKind::Modified), (false, false), "{path}");
    }
}

#[test]
fn with_no_judge_tests_and_plain_check_scripts_are_protected() {
    for (check, path, expected) in [
        ("pytest", "tests/test_a.py", (true, true)),
        ("./check.sh", "check.sh", (true, true)),
        ("CI=1 timeout 60 python3.12 -u scripts/verify.py out | tail", "scripts/verify.py", (true, true)),
        ("cd sub && bash -e ../run_checks.sh", "run_checks.sh", (true, true)),
        ("sh -c 'uv run python verify.py'", "verify.py", (true, true)),
        (".ci/run", ".ci/run", (true, true)),
        ("python check_prime.py", "check_prime.py", (false, true)),
        ("./build.sh", "build.sh", (false, true)),
        ("make test", "Makefile", (false, true)),
        ("python app.py", "app.py", (false, false)),
        ("python primes.py", "primes.py", (false, false)),
        ("test \"$(./greet.sh)\" = hi", "greet.sh", (false, false)),
        ("python -m py_compile verify.py", "verify.py", (false, false)),
        ("grep -q hi hello.txt", "hello.txt", (false, false)),
        ("./check.sh data.csv", "data.csv", (false, false)),
    ] {
        assert_eq!(standing(&checked_by(check), path, ChangeKind::Modified), expected, "{check}");
    }
    let allowed = GoalSpec { allow_test_edits: true, ..checked_by("./check.sh") };
    assert_eq!(standing(&allowed, "check.sh", ChangeKind::Modified), (false, true));
}

#[test]
fn the_lists_are_capped_and_the_count_is_not() {
    let changes: Vec<_> = (0..300).map(|n| Change { path: format!("tests/{n}"), kind: ChangeKind::Removed }).collect();
    let scan = scan(&checked_by("make"), TreeId("t".into()), &changes);
    assert_eq!((scan.changed, scan.protected.len(), scan.altered_tests.len()), (300, 200, 200));
}

#[test]
fn no_pattern_or_check_makes_an_added_file_an_altered_test() {
    for text in noise(&["*", "/", ".", "[", "]", "{", "é", "tests", "cd ", "; ", "python ", "\\", "'"], 500) {
        let spec = GoalSpec { protect: vec![text.clone()], ..checked_by(&text) };
        assert!(!standing(&spec, &text, ChangeKind::Added).1);
    }
}
