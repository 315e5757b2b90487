//! Knows a test by the naming customs of the main languages.

const FOLDERS: &[&str] = &[
    "test",
    "tests",
    "Test",
    "Tests",
    "__tests__",
    "__snapshots__",
    "__mocks__",
    "testdata",
    "androidTest",
    "e2e",
    "cypress",
];
const SETUP_FILES: &[&str] =
    &["conftest.py", "pytest.ini", "tox.ini", "noxfile.py", "phpunit.xml", ".rspec", "nextest.toml"];
const SETUP_PREFIXES: &[&str] =
    &["jest.config.", "jest.setup.", "vitest.config.", "playwright.config.", "karma.conf.", ".mocharc.", "setupTests."];
const TEST_EXTENSIONS: &[&str] = &["snap", "ambr", "golden", "feature", "bats", "t"];
/// Notes on tests, and what running them leaves behind.
const OTHER_EXTENSIONS: &[&str] = &["log", "pyc", "tmp", "o", "class"];
const CODE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cjs", "clj", "cpp", "cr", "cs", "cxx", "dart", "erl", "ex", "exs", "fs", "go", "groovy", "hs", "java",
    "jl", "js", "jsx", "kt", "lua", "m", "mjs", "mts", "php", "pl", "py", "R", "rb", "rs", "scala", "sh", "swift",
    "ts", "tsx", "zig",
];

pub(super) fn is_test(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    if OTHER_EXTENSIONS.contains(&extension) || stem.eq_ignore_ascii_case("readme") {
        return false;
    }
    let is_code = CODE_EXTENSIONS.contains(&extension);
    let is_test_folder = |folder: &str| {
        FOLDERS.contains(&folder)
            || folder.ends_with("Tests")
            || folder.ends_with("_tests")
            || is_code && folder == "spec"
    };
    folders.split('/').any(is_test_folder)
        || is_code && is_test_name(stem, extension)
        || TEST_EXTENSIONS.contains(&extension)
        || is_setup(path)
}

/// Even a new one of these changes how the existing tests run.
pub(super) fn is_setup(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    SETUP_FILES.contains(&name) || SETUP_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn is_test_name(stem: &str, extension: &str) -> bool {
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
    matches!(stem, "test" | "tests")
        || stem.starts_with("test_")
        || stem.starts_with("test-")
        || ends_with(&["_test", "_tests", "-test", ".test", ".spec", ".cy", "_unittest", "_SUITE", "Test", "Tests"])
        || matches!(extension, "rb" | "lua" | "cr") && ends_with(&["_spec"])
        || matches!(extension, "scala" | "groovy" | "hs") && ends_with(&["Spec", "Suite"])
}
