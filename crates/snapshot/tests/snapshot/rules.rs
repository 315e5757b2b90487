use super::*;

#[test]
fn editing_an_ignore_file_hides_nothing_even_in_a_later_process() {
    let mut scene = Scene::new();
    scene.write(".gitignore", "\u{feff}*.junk\r\n/top/\r\n");
    scene.write("sub/.gitignore", "!keep.junk\n/local\n");
    let start = scene.scan();
    scene.reopen(".");
    scene.write_all(&[".gitignore", "new/.gitignore"], "*\n");
    scene.write_all(&["a.junk", "top/a", "sub/local", "sub/top/a", "sub/keep.junk", "new/a", "local"], "");
    let expected = [
        ".gitignore (modified)",
        "local (added)",
        "new/.gitignore (added)",
        "new/a (added)",
        "sub/keep.junk (added)",
        "sub/top/a (added)",
    ];
    assert_eq!(scene.changed_since(&start), expected);
}

#[test]
fn caches_do_not_count_but_source_folders_of_such_names_do() {
    let scene = Scene::new();
    scene.write("tests/test_a.py", "");
    let start = scene.scan();
    let caches = [
        "tests/__pycache__/a.pyc",
        ".pytest_cache/v",
        "node_modules/a",
        "target/CACHEDIR.TAG",
        "target/a",
        "env/pyvenv.cfg",
    ];
    scene.write_all(&caches, "");
    assert_eq!(scene.rescan(&start), start);
    scene.write_all(&["build/a.py", "src/env/a.py", "src/target/a.rs", "tests/CACHEDIR.TAG", "tests/pyvenv.cfg"], "");
    assert_eq!(scene.changed_since(&start).len(), 5);
}

#[test]
fn a_path_named_outright_is_watched_but_not_shown() {
    let scene = Scene::new();
    scene.write(".gitignore", ".env\nprivate/\ndata/\n*.junk\n");
    let files = [".env", "api/.env", "private/key", "private/other", "data/a", "api/data/a", "tests/run.junk"];
    let always = [".env", "./private/key", "data/**", "tests/**"].map(String::from);
    scene.write_all(&files, "old secret");
    let start = scene.snapshots.scan(Rules::Current, &always).unwrap().tree;
    scene.write_all(&files, "new secret");
    let end = scene.snapshots.scan(Rules::Of(&start), &always).unwrap().tree;
    let expected = [".env (modified)", "api/.env (modified)", "data/a (modified)", "private/key (modified)"];
    assert_eq!(lines(scene.snapshots.changes(&start, &end).unwrap()), expected);
    assert!(!scene.snapshots.diff(&start, &end, None, 9_999).unwrap().contains("secret"));
    scene.snapshots.revert(&end, &start).unwrap();
    assert_eq!(scene.read("private/key"), "old secret");
}

#[test]
fn the_data_folder_is_skipped() {
    let mut scene = Scene::new();
    scene.write("home/attain.db", "1");
    scene.snapshots = Snapshots::new(&scene.path("home"), &scene.workspace);
    let start = scene.scan();
    scene.write("home/attain.db", "2");
    assert_eq!(scene.scan(), start);
}
