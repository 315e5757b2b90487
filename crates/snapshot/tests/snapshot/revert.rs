use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use fastrand::Rng;

use super::*;

/// Every path with its type, mode and bytes, read without the code under test.
fn picture(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let metadata = path.symlink_metadata().unwrap();
        let bytes = if metadata.is_dir() {
            all.extend(picture(&path));
            Vec::new()
        } else if metadata.is_symlink() {
            path.read_link().unwrap().as_os_str().as_bytes().to_vec()
        } else {
            fs::read(&path).unwrap()
        };
        all.insert(path, (metadata.permissions().mode(), bytes));
    }
    all
}

fn mutate(folder: &Path, rng: &mut Rng) {
    let odd: &[u8] = if cfg!(target_os = "linux") { b"\xff\xfe" } else { "é".as_bytes() };
    let path =
        folder.join(OsStr::from_bytes(rng.choice([b"a", b"a.b".as_slice(), b"new\nline", b"- x", odd]).unwrap()));
    let kind = path.symlink_metadata().map(|metadata| metadata.file_type());
    match (kind, rng.u8(..10)) {
        (Ok(kind), ..7) if kind.is_dir() => return mutate(&path, rng),
        (Ok(kind), 7) if kind.is_dir() => return set_mode(&path, rng.choice([0o700, 0o755, 0o1777]).unwrap()),
        (Ok(kind), ..3) if kind.is_file() => return set_mode(&path, rng.choice([0o400, 0o600, 0o664, 0o755]).unwrap()),
        (Ok(kind), _) if kind.is_dir() => fs::remove_dir_all(&path).unwrap(),
        (Ok(_), _) => fs::remove_file(&path).unwrap(),
        (Err(_), _) => {}
    }
    match rng.u8(..10) {
        ..3 => fs::create_dir(path).unwrap(),
        3 => symlink(rng.choice(["a", "..", "/missing"]).unwrap(), path).unwrap(),
        4 => {}
        _ => {
            let length =
                if rng.u8(..20) == 0 { rng.usize(1..4) * (256 << 10) + rng.usize(..2) } else { rng.usize(..9) };
            let mut bytes = vec![0; length];
            rng.fill(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
    }
}

#[test]
fn a_revert_brings_back_every_byte_and_mode_and_can_be_taken_back() {
    for seed in 0..40 {
        let (scene, mut rng) = (Scene::new(), Rng::with_seed(seed));
        let states = [0; 4].map(|_| {
            (0..rng.usize(1..60)).for_each(|_| mutate(&scene.workspace, &mut rng));
            (scene.scan(), picture(&scene.workspace))
        });
        let mut now = &states[3].0;
        for (tree, expected) in [2, 0, 3, 1].map(|n| &states[n]) {
            let reverted = scene.snapshots.revert(now, tree).unwrap();
            assert_eq!(reverted.kept, NONE, "seed {seed}");
            assert!(picture(&scene.workspace) == *expected, "seed {seed}");
            assert_eq!(reverted.restored.len(), scene.snapshots.changes(now, tree).unwrap().len(), "seed {seed}");
            assert_eq!(scene.snapshots.revert(now, tree).unwrap(), Default::default(), "seed {seed}");
            now = tree;
        }
    }
}

#[test]
fn what_the_user_changed_since_is_kept() {
    let scene = Scene::new();
    scene.write_all(&["edited", "deleted", "plain", "swapped"], "start");
    let start = scene.scan();
    scene.sh("rm deleted swapped");
    scene.write_all(&["edited", "plain", "added", "new/a", "swapped/a"], "agent");
    let end = scene.scan();
    let users = ["edited", "deleted", "added", "new/b", "swapped/b"];
    scene.write_all(&users, "user");

    let reverted = scene.snapshots.revert(&end, &start).unwrap();
    assert_eq!(lines(reverted.restored), ["new/a (removed)", "plain (modified)", "swapped/a (removed)"]);
    let kept = [
        "added (changed since)",
        "deleted (changed since)",
        "edited (changed since)",
        "swapped (a folder with other files is in its place)",
    ];
    assert_eq!(reverted.kept, kept);
    assert_eq!(users.map(|path| scene.read(path)), ["user"; 5]);
}

#[test]
fn nothing_is_written_through_a_link() {
    let scene = Scene::new();
    scene.write_all(&["folder/f", "file", "hard"], "start");
    scene.write_all(&["../outside/f", "../outside/g"], "outside");
    scene.sh("echo same | tee mode >../outside/mode; chmod 700 mode");
    let (start, outside) = (scene.scan(), picture(&scene.path("../outside")));
    scene.sh("rm file hard mode; ln -s ../outside/f file; ln ../outside/g hard; ln ../outside/mode mode");
    scene.write("folder/f", "outside");
    let end = scene.scan();
    scene.sh("rm -r folder; ln -s ../outside folder");

    assert_eq!(scene.snapshots.revert(&end, &start).unwrap().kept, ["folder/f (changed since)"]);
    assert_eq!(scene.changed_since(&start), ["folder (added)", "folder/f (removed)"]);
    assert_eq!(picture(&scene.path("../outside")), outside);
}

#[test]
fn a_file_that_only_stopped_being_ignored_is_not_deleted() {
    let scene = Scene::new();
    scene.write(".gitignore", "notes\n");
    scene.write("notes/mine", "precious");
    let start = scene.scan();
    scene.write(".gitignore", "");
    let reverted = scene.snapshots.revert(&scene.scan(), &start).unwrap();
    assert_eq!((reverted.kept.len(), scene.read("notes/mine").as_str()), (1, "precious"));
}

#[test]
fn a_read_only_folder_and_a_fifo_are_no_obstacle() {
    let scene = Scene::new();
    scene.write_all(&["folder/f", "pipe"], "start");
    let start = scene.scan();
    scene.sh("echo >folder/f; chmod 555 folder; rm pipe; mkfifo pipe");
    assert_eq!(scene.snapshots.revert(&scene.scan(), &start).unwrap().kept, NONE);
    assert_eq!(scene.scan(), start);
}

#[test]
fn what_lies_in_a_folder_that_could_not_be_read_is_never_deleted() {
    let scene = Scene::new();
    scene.write("locked/f", "precious");
    set_mode(&scene.path("locked"), 0);
    let (start, is_root) = (scene.scan(), fs::read_dir(scene.path("locked")).is_ok());
    assert_eq!(scene.snapshots.left_out(&start).unwrap(), &["locked (unreadable)"][usize::from(is_root)..]);
    set_mode(&scene.path("locked"), 0o755);
    scene.snapshots.revert(&scene.scan(), &start).unwrap();
    set_mode(&scene.path("locked"), 0o755);
    assert_eq!(scene.read("locked/f"), "precious");
}

#[test]
fn damaged_contents_are_never_restored() {
    let scene = Scene::new();
    scene.write("f", "start");
    let start = scene.scan();
    scene.write("f", "end");
    let end = scene.scan();
    let vault = fs::read_dir(scene.path("../data/snapshots")).unwrap().next().unwrap().unwrap().path();
    let db = rusqlite::Connection::open(vault.join("contents.db")).unwrap();
    db.execute("UPDATE chunks SET bytes = x'00' WHERE bytes = ?", [b"start"]).unwrap();
    assert!(scene.snapshots.revert(&end, &start).unwrap().kept[0].contains("damaged"));
    assert_eq!(scene.scan(), end);
}
