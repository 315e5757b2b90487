use super::*;

const COMMIT: &str = "git init -q; echo 1 >f; git add f; git commit -qm one";

fn head(scene: &Scene) -> Option<String> {
    scene.snapshots.scan(Rules::Current, &[]).unwrap().head
}

fn setup_changes(scene: &Scene, start: &TreeId) -> Vec<String> {
    lines(scene.snapshots.git_setup_changes(start, &scene.rescan(start)).unwrap())
}

#[test]
fn head_is_read_in_each_state_and_a_commit_changes_no_tree() {
    let scene = Scene::new();
    scene.sh("git init -q; echo 1 >f");
    assert_eq!(head(&scene), None);
    let start = scene.scan();
    for step in [
        COMMIT,
        "git checkout -qb a/b; git commit -qm two --allow-empty",
        "git pack-refs --all",
        "git checkout -q HEAD~",
    ] {
        scene.sh(step);
        assert_eq!(head(&scene), Some(scene.sh("git rev-parse HEAD")), "{step}");
        assert_eq!(scene.scan(), start);
    }
}

#[test]
fn tracked_files_count_though_ignored() {
    let indexes = [
        ("", ""),
        ("", "git add -N later"),
        ("", "git update-index --index-version 4"),
        ("--object-format=sha256", ""),
    ];
    for (format, step) in indexes {
        let scene = Scene::new();
        let tracked = ["a.junk", "dist/deep/kept", "node_modules/kept", "z/__pycache__/a.pyc"];
        let others = ["b.junk", "dist/deep/other", "dist/deep/kept2", "node_modules/other"];
        scene.write(".gitignore", "*.junk\ndist\n");
        scene.write_all(&tracked, "1");
        scene.sh(&format!("git init -q {format}; git add -f .; touch later; {step}"));
        scene.write_all(&others, "1");
        let start = scene.scan();
        assert_eq!(scene.rescan(&start), start);
        scene.sh("git rm -qrf --cached .");
        scene.write_all(&[tracked, others].concat(), "2");
        let expected = ["a.junk (modified)", "dist/deep/kept (modified)", "node_modules/kept (modified)"];
        assert_eq!(scene.changed_since(&start), expected, "{format} {step}");
    }
}

#[test]
fn a_subfolder_follows_its_repositorys_rules_unless_they_hide_all_of_it() {
    let mut scene = Scene::new();
    scene.write(".gitignore", "/a/b/out\n/scratch\n");
    scene.write("a/.gitignore", "b/*.junk\n");
    scene.write_all(&["a/b/kept.junk", "scratch/deep/f"], "1");
    scene.sh(&format!("{COMMIT}; git add -f a; mkdir -p .git/info; echo mine >.git/info/exclude"));
    scene.reopen("a/b");
    let start = scene.scan();
    assert!(head(&scene).is_some());
    scene.write_all(&["out", "x.junk", "mine", "kept.junk", "seen", "../../f", "../../.git/hooks/pre-push"], "2");
    assert_eq!(scene.changed_since(&start), ["kept.junk (modified)", "seen (added)"]);
    assert!(setup_changes(&scene, &start)[0].ends_with("/work/.git/hooks/pre-push (added)"));

    scene.reopen("../../scratch/deep");
    let start = scene.scan();
    scene.write("f", "2");
    assert_eq!(scene.changed_since(&start), ["f (modified)"]);
}

#[test]
fn a_linked_worktree_has_its_own_head_and_its_main_repositorys_setup() {
    let mut scene = Scene::new();
    scene.sh(&format!("{COMMIT}; git worktree add -q ../linked; cd ../linked; git commit -qm two --allow-empty"));
    scene.reopen("../linked");
    assert_eq!(head(&scene), Some(scene.sh("git rev-parse HEAD")));
    let start = scene.scan();
    scene.sh("git config core.fsmonitor x");
    assert_eq!(
        setup_changes(&scene, &start),
        [format!("{} (modified)", scene.path("../work/.git/config").canonicalize().unwrap().display())]
    );
    assert_eq!(scene.changed_since(&start), NONE);
}

#[test]
fn nested_repositories_and_submodules_are_watched_and_their_setup_is_never_reverted() {
    let mut scene = Scene::new();
    scene.sh(&format!("{COMMIT}; mkdir inner ../lib; (cd inner; {COMMIT}); (cd ../lib; {COMMIT})"));
    scene.sh("git -c protocol.file.allow=always submodule -q add ../lib deps/lib");
    let start = scene.scan();
    let hooks = [".git/hooks/pre-commit", ".git/modules/deps/lib/hooks/pre-push", "inner/.git/hooks/post-merge"];
    scene.write_all(&hooks, "x");
    scene.write_all(&["inner/f", "deps/lib/f"], "2");
    assert_eq!(scene.changed_since(&start), ["deps/lib/f (modified)", "inner/f (modified)"]);
    scene.snapshots.revert(&scene.rescan(&start), &start).unwrap();
    assert_eq!(setup_changes(&scene, &start), hooks.map(|hook| format!("{hook} (added)")));
    scene.reopen("deps/lib");
    assert_eq!(head(&scene), Some(scene.sh("git rev-parse HEAD")));
}

#[test]
fn a_planted_git_file_or_link_leads_nowhere() {
    for plant in [
        "echo 'gitdir: ../other/.git' >.git",
        "echo 'gitdir: ../other/.git/worktrees/linked' >.git",
        "ln -s ../other/.git .git",
        "mkdir .git; echo 'ref: ../../other/.git/refs/heads/b' >.git/HEAD; ln -s ../../other/.git/hooks .git/hooks",
        "mkdir .git; mkfifo .git/HEAD .git/config .git/index .gitignore",
    ] {
        let scene = Scene::new();
        scene.sh(&format!("mkdir ../other; cd ../other; {COMMIT}; git branch b; git worktree add -q ../linked"));
        scene.sh(plant);
        let start = scene.scan();
        scene.write("../other/.git/hooks/pre-push", "x");
        assert_eq!((head(&scene), scene.rescan(&start)), (None, start), "{plant}");
    }
}
