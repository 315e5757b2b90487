use std::os::unix::fs::{PermissionsExt, symlink};

use attain_config::{goal_settings, save_goal_settings};
use serde_json::{Value, json};

use super::*;

fn save(dirs: &Dirs, changes: Value) -> Result<(), ConfigError> {
    save_goal_settings(dirs, changes.as_object().unwrap().clone())
}

#[test]
fn a_save_keeps_comments_line_ends_the_mode_and_a_link() {
    let scene = Scene::new("");
    let (link, target) = (scene.dirs.config_file(), scene.repository.join("dotfile.json"));
    let file = |entries: &str| format!("\u{feff}// top\r\n{{\r\n  \"goal\": {{\r\n{entries}  }},\r\n}}\r\n");
    write(&target, file("    \"maxCost\": 5, // dear\r\n    \"maxTurns\": 3,\r\n"));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    fs::remove_file(&link).unwrap();
    symlink(&target, &link).unwrap();

    save(&scene.dirs, json!({"maxCost": "$2", "maxTurns": null, "maxTime": "90m"})).unwrap();
    let expected = file("    \"maxCost\": \"$2\", // dear\r\n    \"maxTime\": \"90m\",\r\n");
    assert_eq!(fs::read_to_string(&target).unwrap(), expected);
    assert!(link.is_symlink());
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(Value::from(goal_settings(&scene.dirs).unwrap()), json!({"maxCost": "$2", "maxTime": "90m"}));
}

#[test]
fn a_first_save_makes_the_file_and_text_stays_text() {
    let scene = Scene::new("");
    fs::remove_dir_all(&scene.dirs.config).unwrap();
    let check = "grep \"a\\b\" x\n\t\u{1} */ // é";
    save(&scene.dirs, json!({"checks": [check]})).unwrap();
    assert_eq!(load_user(&scene.dirs).unwrap().goal.checks, [check]);
}

#[test]
fn a_bad_change_or_a_broken_file_is_not_saved() {
    for (text, changes) in
        [("{}", json!({"maxCost": 0})), ("{}", json!({"x": 1})), ("[1]", json!({})), ("{", json!({}))]
    {
        let scene = Scene::new(text);
        assert!(save(&scene.dirs, changes).is_err());
        assert_eq!(fs::read_to_string(scene.dirs.config_file()).unwrap(), text);
    }
}
