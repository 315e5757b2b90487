use std::fs::Permissions;
use std::os::unix::fs::{FileExt, PermissionsExt, symlink};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::{Desk, PNG};

#[tokio::test]
async fn write_makes_folders_and_leaves_nothing_else() {
    let desk = Desk::new();
    let content = "é\0".repeat(500_000);
    assert_eq!(desk.ok("write", json!({"path": "a/b/c.txt", "content": content})).await, "Wrote a/b/c.txt");
    assert!(desk.content("a/b/c.txt") == content);
    assert_eq!(desk.ok("read", json!({"path": "a/b"})).await, "c.txt");
    assert!(desk.failed("write", json!({"path": "a", "content": ""})).await.contains("not a regular file"));
}

#[tokio::test]
async fn edit_keeps_line_ends_the_byte_order_mark_the_mode_and_a_link() {
    let desk = Desk::new();
    let (path, link) = (desk.file("run.bat", "\u{FEFF}one\r\ntwo\r\n"), desk.bench.folder.join("link"));
    std::fs::set_permissions(&path, Permissions::from_mode(0o751)).unwrap();
    symlink("run.bat", &link).unwrap();
    assert_eq!(desk.ok("read", json!({"path": "link"})).await, "one\ntwo\n");
    desk.ok("edit", json!({"path": "link", "old": "one\ntwo", "new": "1\n2"})).await;
    assert_eq!(desk.content("run.bat"), "\u{FEFF}1\r\n2\r\n");
    assert!(link.is_symlink() && path.metadata().unwrap().permissions().mode() & 0o777 == 0o751);
}

#[tokio::test]
async fn a_reader_never_sees_a_half_written_file() {
    let desk = Desk::new();
    let opened_before = std::fs::File::open(desk.file("f", "old")).unwrap();
    desk.ok("write", json!({"path": "f", "content": "newer"})).await;
    assert_eq!((std::io::read_to_string(opened_before).unwrap(), desk.content("f")), ("old".into(), "newer".into()));
}

#[tokio::test]
async fn edits_made_side_by_side_all_take() {
    let desk = Desk::new();
    desk.file("f", "abcdef");
    let edit = |old: char| desk.ok("edit", json!({"path": "f", "old": old, "new": old.to_ascii_uppercase()}));
    futures::future::join_all("abcdef".chars().map(edit)).await;
    assert_eq!(desk.content("f"), "ABCDEF");
}

#[tokio::test]
async fn a_failed_edit_says_why_and_changes_nothing() {
    let desk = Desk::new();
    let path = desk.file("f", "a\na\nb\n");
    let edit = |path, old| desk.failed("edit", json!({"path": path, "old": old, "new": "x"}));
    assert!(edit("f", "a").await.contains("not unique (lines 1, 2)"));
    assert!(edit("f", "z").await.contains("not found"));
    assert_eq!(edit("g", "a").await, "Cannot edit g: No such file or directory\nTo create it, call write.");
    std::fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
    assert_eq!(edit("f", "b").await, "Cannot edit f: Permission denied");
    assert_eq!(desk.content("f"), "a\na\nb\n");
}

#[tokio::test]
async fn file_tools_obey_the_sandbox_through_links_too() {
    let desk = Desk::new();
    let links = [("key", "../home/.ssh/id"), ("rc", "../home/rc"), ("dangling", "../home/new"), ("home", "../home")];
    desk.file("../home/.ssh/id", "private");
    desk.file("../home/rc", "mine");
    desk.file("../attain/config.json", "{}");
    for (link, target) in links {
        symlink(target, desk.bench.folder.join(link)).unwrap();
    }
    for path in ["key", "~/.ssh/id", "home/.ssh/id", "../attain/config.json"] {
        assert!(desk.failed("read", json!({"path": path})).await.contains("[sandbox: "), "{path}");
    }
    for path in ["rc", "~/rc", "dangling", "home/a/b", "../attain/config.json"] {
        assert!(desk.failed("write", json!({"path": path, "content": "x"})).await.contains("[sandbox: "), "{path}");
    }
    desk.failed("edit", json!({"path": "rc", "old": "mine", "new": "x"})).await;
    assert_eq!(desk.ok("read", json!({"path": "rc"})).await, "mine");
    desk.failed("read", json!({"path": format!("/proc/{}/environ", std::process::id())})).await;
    assert!(!desk.perform("read", json!({"path": "/proc/self/environ"})).await.text.contains("PATH="));
}

#[tokio::test]
async fn a_file_that_is_allowed_without_its_folder_can_be_written() {
    let desk = Desk::new();
    desk.file("../home/notes", "medium");
    for content in ["much longer", "short"] {
        desk.ok("write", json!({"path": "~/notes", "content": content})).await;
        assert_eq!(desk.content("../home/notes"), content);
    }
}

#[tokio::test]
async fn read_gives_the_lines_asked_for() {
    let desk = Desk::new();
    desk.file("f", "1\n2\n3\n4\n");
    desk.file("empty", "");
    let read = |offset, limit| desk.ok("read", json!({"path": "f", "offset": offset, "limit": limit}));
    assert_eq!(read(0, 0).await, "1\n2\n3\n4\n");
    assert_eq!(read(2, 2).await, "2\n3\n[more from offset 4]");
    assert_eq!(read(-2, 5).await, "3\n4\n");
    assert_eq!(read(-9, 1).await, "1\n[more from offset -3]");
    assert_eq!(read(5, 1).await, "[it ends at line 4]");
    assert_eq!(desk.ok("read", json!({"path": "empty", "offset": -1})).await, "[empty]");
}

#[tokio::test]
async fn read_copes_with_a_huge_log_and_a_huge_line() {
    let desk = Desk::new();
    let log = std::fs::File::options().write(true).open(desk.file("log", "line\n".repeat(20_000))).unwrap();
    log.write_all_at(b"\nlast\n", 1 << 30).unwrap();
    assert!(desk.ok("read", json!({"path": "log"})).await.ends_with("line\n[more from offset 4801]"));
    assert_eq!(desk.ok("read", json!({"path": "log", "offset": -1})).await, "last\n");
    desk.file("min.js", "é".repeat(1_000_000) + "\nnext\n");
    let page = desk.ok("read", json!({"path": "min.js"})).await;
    assert!(
        page.len() < 25_000 && page.ends_with("é\n[this line goes on; use shell for the rest]\n[more from offset 2]")
    );
}

#[tokio::test]
async fn read_refuses_what_is_not_text_without_waiting() {
    let desk = Desk::new();
    desk.file("bin", b"\x7fELF\0\0");
    desk.ok("shell", json!({"command": "mkfifo fifo"})).await;
    for (path, reason) in [("bin", "binary file of 6 bytes"), ("fifo", "a pipe"), ("/dev/zero", "a device")] {
        assert!(desk.failed("read", json!({"path": path})).await.contains(reason), "{path}");
    }
    desk.failed("write", json!({"path": "fifo", "content": "x"})).await;
    desk.failed("edit", json!({"path": "fifo", "old": "x", "new": "y"})).await;
}

#[tokio::test]
async fn an_image_is_known_by_its_content_and_has_limits() {
    let desk = Desk::new();
    let mut png = BASE64_STANDARD.decode(PNG).unwrap();
    desk.file("shot.jpg", &png);
    let image = desk.perform("read", json!({"path": "shot.jpg"})).await.image.unwrap();
    assert_eq!((image.media_type.as_str(), image.base64.as_str()), ("image/png", PNG));
    desk.file("heavy.png", [&png[..], &vec![0; 4_000_000]].concat());
    assert!(desk.failed("read", json!({"path": "heavy.png"})).await.contains("smaller copy"));
    png[17] = 1;
    desk.file("wide.png", png);
    assert!(desk.failed("read", json!({"path": "wide.png"})).await.contains("pixels"));
    desk.file("notes", "GIF89a is a format of some age");
    desk.ok("read", json!({"path": "notes"})).await;
}
