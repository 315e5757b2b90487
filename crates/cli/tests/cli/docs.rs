//! The manual agrees with the binary.

use std::path::{Path, PathBuf};

use attain_testkit::{Rig, Script};

use crate::rig;

/// Placeholders, and the mistakes that the manual shows as such.
const NOT_FLAGS: [&str; 2] = ["--flag", "--max-turn"];

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let docs = std::fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|it| it == "md")).chain([root.join("README.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// Each code span, and each line of a code block.
fn code(page: &str) -> Vec<String> {
    let page = page.replace("\\\n", " ");
    let parts = page.split("```").zip([false, true].into_iter().cycle());
    let pieces = parts.flat_map(|(part, is_block)| match is_block {
        true => part.lines().collect::<Vec<_>>(),
        false => part.split('`').skip(1).step_by(2).collect(),
    });
    pieces.map(|piece| piece.trim().trim_start_matches("$ ").to_owned()).collect()
}

/// Outside quotes, and before any pipe or comment.
fn flags(code: &str) -> Vec<&str> {
    let unquoted = code.split(['"', '\'']).step_by(2).flat_map(str::split_whitespace);
    let words =
        unquoted.take_while(|word| !matches!(*word, "|" | "#" | "&&")).map(|word| word.trim_matches(['[', ']', ',']));
    let flags = words.filter(|word| word.starts_with('-')).filter_map(|word| word.split('=').next());
    flags.filter(|flag| flag.ends_with(char::is_alphabetic) && !NOT_FLAGS.contains(flag)).collect()
}

fn has(help: &str, flag: &str) -> bool {
    help.split([' ', ',', '\n']).any(|word| word == flag)
}

/// Each command with its help, and the help of the bare program under the name "".
fn helps(rig: &Rig) -> Vec<(String, String)> {
    let top = rig.attain(["-h"]).exits(0).stdout;
    let listed = top.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let helps = names
        .filter(|name| *name != "help")
        .map(|name| (name.to_owned(), rig.attain([name, "--help"]).exits(0).stdout));
    helps.chain([(String::new(), top.clone())]).collect()
}

#[test]
fn every_command_and_flag_in_the_manual_exists() {
    let helps = helps(&rig(Script::new().start()));
    let everything: String = helps.iter().map(|(_, help)| help.as_str()).collect::<String>() + " --edit ";
    let mut wrong = Vec::new();
    for (path, page) in pages() {
        for code in code(&page) {
            let help = match code.split_whitespace().collect::<Vec<_>>()[..] {
                ["attain", name, ..] if name.chars().all(|c| c.is_ascii_lowercase()) => {
                    helps.iter().find(|(known, _)| known == name).map(|(_, help)| help)
                }
                ["attain" | "/goal", ..] => Some(&everything),
                [first, ..] if first.starts_with("--") => Some(&everything),
                _ => continue,
            };
            if help.is_none_or(|help| !flags(&code).iter().all(|flag| has(help, flag))) {
                wrong.push(format!("{}: {code}", path.display()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn every_command_flag_and_slash_command_is_in_the_manual() {
    let manual: String = pages().into_iter().map(|(_, page)| page).collect();
    let mut names: Vec<String> = attain_session::COMMANDS.iter().map(|command| format!("`/{}", command.name)).collect();
    for (command, help) in helps(&rig(Script::new().start())) {
        names.push(format!("attain {command}"));
        let flags = help.lines().flat_map(|line| line.split_whitespace().next()).filter(|word| word.starts_with("--"));
        names.extend(flags.map(|flag| flag.trim_end_matches([',', '.']).to_owned()));
    }
    names.retain(|name| !manual.contains(name.as_str()));
    assert!(names.is_empty(), "{names:?}");
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let slug = |line: &str| {
                line.to_lowercase()
                    .replace(|c: char| !(c.is_alphanumeric() || " -".contains(c)), "")
                    .trim()
                    .replace(' ', "-")
            };
            let has_anchor = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{}: {link}", path.display());
        }
    }
}

#[test]
fn completions_and_the_manual_page_name_the_commands() {
    let rig = rig(Script::new().start());
    for args in [&["completions", "bash"][..], &["completions", "zsh"], &["completions", "fish"], &["man"]] {
        let text = rig.attain(args).exits(0).stdout.replace("\\-", "-");
        assert!(text.contains("resume") && text.contains("max-cost"), "{args:?}");
    }
}
