use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use attain_snapshot::SnapshotError;

use super::*;

#[test]
fn content_modes_and_link_targets_count_but_times_do_not() {
    let scene = Scene::new();
    scene.sh("echo 1 | tee edit mode gone same swap; mkdir d; echo 1 >d/f; ln -s edit link");
    let start = scene.scan();
    scene.sh("echo 1 >same; touch -t 200101010000 edit; mkfifo pipe");
    assert_eq!(scene.rescan(&start), start);
    scene.sh(
        "echo 2 >edit; chmod +x mode; rm -r gone swap d link; ln -s mode link; mkdir swap empty; touch d swap/f d.x",
    );
    let expected = [
        "d (added)",
        "d.x (added)",
        "d/f (removed)",
        "edit (modified)",
        "gone (removed)",
        "link (modified)",
        "mode (modified)",
        "swap (removed)",
        "swap/f (added)",
    ];
    assert_eq!(scene.changed_since(&start), expected);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_noticed() {
    let mut scene = Scene::new();
    scene.write("f", "0");
    let modified = scene.path("f").metadata().unwrap().modified().unwrap();
    // The first edit meets the stat cache, and the rest fall within a tick of a scan.
    std::thread::sleep(Duration::from_millis(80));
    let mut last = scene.scan();
    scene.reopen(".");
    for n in 1..10 {
        scene.write("f", n.to_string());
        fs::File::open(scene.path("f")).unwrap().set_modified(modified).unwrap();
        assert_eq!(scene.changed_since(&last), ["f (modified)"]);
        last = scene.scan();
    }
}

#[test]
fn links_are_never_followed() {
    let scene = Scene::new();
    scene.write_all(&["../outside/secret", "../outside/patterns"], "f\n");
    scene.sh(
        "ln -s ../outside folder; ln -s ../outside/secret file; ln -s . loop; ln -s ../outside/patterns .gitignore",
    );
    let start = scene.scan();
    scene.write_all(&["../outside/secret", "f"], "new");
    assert_eq!(scene.changed_since(&start), ["f (added)"]);
    scene.sh("cd ..; mv work old; ln -s outside work");
    assert!(scene.snapshots.scan(Rules::Current, &[]).is_err());
}

#[test]
fn one_change_among_many_files_stores_little() {
    let mut scene = Scene::new();
    (0..6000).for_each(|n| scene.write(format!("{}/file-{n}", if n < 5000 { 0 } else { n % 50 }), n.to_string()));
    let start = scene.scan();
    let stored = |scene: &Scene| -> i64 {
        let vault = fs::read_dir(scene.path("../data/snapshots")).unwrap().next().unwrap().unwrap().path();
        let db = rusqlite::Connection::open(vault.join("contents.db")).unwrap();
        db.query_row("SELECT sum(length(bytes)) FROM chunks", [], |row| row.get(0)).unwrap()
    };
    let before = stored(&scene);
    scene.reopen(".");
    assert_eq!(scene.rescan(&start), start);
    scene.write("0/file-77b", "new");
    assert_eq!(scene.changed_since(&start), ["0/file-77b (added)"]);
    assert!(stored(&scene) - before < before / 5);
}

#[test]
fn scans_at_once_cope_with_vanishing_files_and_a_clear() {
    let scene = Scene::new();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                scene.write_all(&["a/b/c", "a/d"], "x");
                fs::remove_dir_all(scene.path("a")).unwrap();
                symlink("/", scene.path("a")).unwrap();
                fs::remove_file(scene.path("a")).unwrap();
            }
        });
        let scanners = [0, 1, 2].map(|n| {
            let snapshots = Snapshots::new(&scene.path("../data"), &scene.workspace);
            scope.spawn(move || {
                for round in 0..60 {
                    snapshots.scan(Rules::Current, &[]).unwrap();
                    if n == 0 && round % 20 == 0 {
                        snapshots.clear().unwrap();
                    }
                }
            })
        });
        let results = scanners.map(|scanner| scanner.join());
        done.store(true, Ordering::Relaxed);
        assert!(results.iter().all(Result::is_ok));
    });
}

#[test]
fn a_clear_by_another_process_removes_every_tree() {
    let scene = Scene::new();
    scene.write("f", "1");
    let start = scene.scan();
    Snapshots::new(&scene.path("../data"), &scene.workspace).clear().unwrap();
    assert_eq!(fs::read_dir(scene.path("../data/snapshots")).unwrap().count(), 0);
    for tree in [&start, &TreeId("../x".into())] {
        assert!(matches!(scene.snapshots.left_out(tree), Err(SnapshotError::Gone)));
    }
    assert_eq!(scene.scan(), start);
    assert!(scene.snapshots.left_out(&start).is_ok());
}

#[test]
fn a_huge_file_is_watched_but_neither_kept_nor_destroyed() {
    let scene = Scene::new();
    let resize = |bytes| fs::File::create(scene.path("huge")).unwrap().set_len(bytes).unwrap();
    let empty = scene.scan();
    resize(1 << 30);
    let start = scene.scan();
    assert_eq!(scene.snapshots.left_out(&start).unwrap(), ["huge (too large)"]);
    assert_eq!(scene.snapshots.revert(&start, &empty).unwrap().kept, ["huge (contents not kept: too large)"]);
    resize((1 << 30) + 1);
    assert!(
        scene.snapshots.diff(&start, &scene.scan(), None, 999).unwrap().ends_with("[contents not shown: too large]\n")
    );
}

#[test]
fn a_diff_is_one_that_git_can_apply() {
    let scene = Scene::new();
    let odd = ["new\nline", "q\"uote", "sp ace", "été"];
    let fill = |scene: &Scene| {
        scene.write_all(&odd, "one\n");
        scene.write("text", "a\r\nb\rb\nc\nd\ne\nf\ng\nh\nno end");
        scene.sh("echo x | tee gone tool swap");
    };
    fill(&scene);
    let start = scene.scan();
    scene.write_all(&odd, "two\n");
    scene.write("text", "a\r\nb\rB\nc\nd\ne\nf\ng\nh\nstill no end");
    scene.sh("rm gone swap; ln -s text swap; chmod 755 tool; echo n >new; touch empty");
    let end = scene.scan();

    let copy = Scene::new();
    fill(&copy);
    copy.write("../patch", scene.snapshots.diff(&start, &end, None, usize::MAX).unwrap());
    copy.sh("git apply ../patch");
    assert_eq!(copy.scan(), end);
}

#[test]
fn a_long_diff_is_cut_fairly_and_marked() {
    let scene = Scene::new();
    let start = scene.scan();
    scene.write("a.lock", "é line\n".repeat(50_000));
    scene.write("b.bin", b"\0\x01");
    scene.write("z.rs", "the real edit\n");
    let end = scene.scan();
    let diff = |only, max| scene.snapshots.diff(&start, &end, only, max).unwrap();
    let cut = diff(None, 2_000);
    for part in ["+é line\n[… the rest", "Binary files /dev/null and b/b.bin differ", "+the real edit"] {
        assert!(cut.contains(part), "{cut}");
    }
    assert!(diff(None, 300).ends_with("[… 2 more files cut …]\n"));
    assert!((100..2_000).step_by(271).all(|max| diff(None, max).len() <= max));
    let changes = scene.snapshots.changes(&start, &end).unwrap();
    assert!(diff(Some(&changes[2..]), 2_000).starts_with("diff --git a/z.rs b/z.rs\n"));
}

#[test]
fn workspaces_beyond_those_that_stay_open_keep_their_snapshots() {
    let scenes: Vec<Scene> = (0..40).map(|_| Scene::new()).collect();
    let starts: Vec<_> = scenes.iter().map(Scene::scan).collect();
    for (scene, start) in scenes.iter().zip(&starts) {
        scene.write("new", "text");
        assert_eq!(scene.changed_since(start), ["new (added)"]);
    }
}
