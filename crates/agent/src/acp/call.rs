//! One tool call, pieced together from updates in whichever way its agent reports them.

use attain_exec::Finished;
use attain_protocol::{Exit, ToolCall, ToolResult, ToolStatus};
use attain_tools::Workbench;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

const MAX_STREAMED_BYTES: usize = 16 << 20;
const EXIT_CODES: [&str; 3] = ["/exit_code", "/exitCode", "/metadata/exit"];
const OUTPUTS: [&str; 4] = ["/aggregated_output", "/formatted_output", "/output", ""];

pub(super) struct Call {
    pub(super) id: String,
    /// The latest value of each field.
    fields: Value,
    streamed: String,
    exit: Option<i64>,
    pub(super) started: Option<Instant>,
}

impl Call {
    pub(super) fn new(id: &str) -> Self {
        Self { id: id.into(), fields: json!({}), streamed: String::new(), exit: None, started: None }
    }

    pub(super) fn merge(&mut self, update: &Value) {
        for (name, value) in update.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            self.fields[name] = value.clone();
        }
        let meta = &update["_meta"];
        let chunk = meta["terminal_output"]["data"].as_str().or(meta["terminal_output_delta"]["data"].as_str());
        self.streamed += chunk.unwrap_or_default();
        if self.streamed.len() > MAX_STREAMED_BYTES {
            self.streamed.drain(..self.streamed.ceil_char_boundary(self.streamed.len() - MAX_STREAMED_BYTES / 2));
        }
        self.exit = meta["terminal_exit"]["exit_code"].as_i64().or(self.exit);
    }

    /// A call is often announced while the model is still writing its arguments.
    pub(super) fn is_known(&self) -> bool {
        self.has_ended()
            || self.command().is_some()
            || (self.fields["status"] == "in_progress" && self.fields["kind"] != "execute")
    }

    pub(super) fn has_ended(&self) -> bool {
        matches!(self.fields["status"].as_str(), Some("completed" | "failed"))
    }

    fn command(&self) -> Option<String> {
        match &self.fields["rawInput"]["command"] {
            Value::String(command) if matches!(self.fields["kind"].as_str(), Some("execute") | None) => {
                Some(command.clone())
            }
            // Codex gives the shell's own arguments, and calls a `cat` a read.
            Value::Array(words) => match &words.iter().filter_map(Value::as_str).collect::<Vec<_>>()[..] {
                [_, "-c" | "-lc", script] => Some((*script).to_owned()),
                words => Some(words.join(" ")),
            },
            _ => None,
        }
    }

    /// Commands are `shell {command}`, like the built-in agent's.
    pub(super) fn describe(&self) -> ToolCall {
        let (title, kind) = (self.fields["title"].as_str().unwrap_or_default(), self.fields["kind"].as_str());
        let command = self.command().or_else(|| (kind == Some("execute")).then(|| title.to_owned()));
        let (name, arguments) = match command {
            Some(command) => ("shell", json!({"command": command})),
            None => {
                // Ids and times would make every call look new.
                let is_lasting = |name: &str| !["call_id", "turn_id"].contains(&name) && !name.ends_with("_at_ms");
                let input = self.fields["rawInput"].as_object().into_iter().flatten().filter(|it| is_lasting(it.0));
                let input: Map<_, _> = input.map(|(name, value)| (name.clone(), value.clone())).collect();
                let mut arguments = json!({"title": title, "input": input});
                if let Some(path) = self.fields["locations"][0]["path"].as_str() {
                    arguments["path"] = path.into();
                }
                let is_a_name = |kind: &&str| !kind.is_empty() && kind.bytes().all(|it| it.is_ascii_lowercase());
                (kind.filter(is_a_name).filter(|kind| *kind != "other").unwrap_or("tool"), arguments)
            }
        };
        ToolCall { id: self.id.clone(), name: name.into(), arguments: arguments.to_string() }
    }

    pub(super) fn result(&self, bench: &Workbench) -> ToolResult {
        let (output, exit) = self.outcome();
        let status = if self.fields["status"] == "completed" { ToolStatus::Ok } else { ToolStatus::Failed };
        let (saved, took) =
            (bench.result(&self.id, output, status), self.started.map(|at| at.elapsed()).unwrap_or_default());
        match exit {
            Some(code) => {
                bench.describe(&self.id, Finished { exit: Exit::Code(code), output: saved.text, log: saved.log, took })
            }
            None => ToolResult { took_ms: took.as_millis() as u64, ..saved },
        }
    }

    /// The output, and a command's exit code if the agent gives it away. The protocol has no place for one.
    fn outcome(&self) -> (String, Option<i32>) {
        let raw = &self.fields["rawOutput"];
        let output = match OUTPUTS.iter().find_map(|place| raw.pointer(place)?.as_str()) {
            Some(output) if self.streamed.is_empty() || raw.is_object() => output.to_owned(),
            _ if !self.streamed.is_empty() => self.streamed.clone(),
            _ => self.content(),
        };
        let exit = self.exit.or_else(|| EXIT_CODES.iter().find_map(|place| raw.pointer(place)?.as_i64()));
        let (first, rest) = output.split_once('\n').unwrap_or((&output, ""));
        match first.strip_prefix("Exit code ").and_then(|code| code.parse().ok()) {
            Some(code) if self.fields["status"] == "failed" => (rest.to_owned(), Some(code)),
            _ => (output, exit.and_then(|code| code.try_into().ok())),
        }
    }

    fn content(&self) -> String {
        let blocks = self.fields["content"].as_array().into_iter().flatten();
        let texts = blocks.filter_map(|block| block["content"]["text"].as_str().or(block["newText"].as_str()));
        texts.collect::<Vec<_>>().join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_adapters_failed_command_reads_the_same() {
        let begun = json!({"kind": "execute", "title": "Terminal", "rawInput": {"command": "make"}});
        let as_words = json!({"kind": "read", "rawInput": {"call_id": "1", "command": ["/bin/bash", "-lc", "make"]}});
        let chunk = |data: &str| json!({"_meta": {"terminal_output": {"data": data}}});
        let exited = json!({"status": "failed", "_meta": {"terminal_exit": {"exit_code": 3}}});
        for updates in [
            vec![as_words, json!({"status": "failed", "rawOutput": {"aggregated_output": "no", "exit_code": 3}})],
            vec![begun.clone(), json!({"status": "failed", "rawOutput": "Exit code 3\nno", "rawInput": null})],
            vec![begun.clone(), json!({"status": "failed", "rawOutput": {"output": "no", "exitCode": 3}})],
            vec![begun.clone(), json!({"status": "completed", "rawOutput": {"output": "no", "metadata": {"exit": 3}}})],
            vec![begun.clone(), chunk("n"), chunk("o"), exited],
        ] {
            let mut call = Call::new("1");
            updates.iter().for_each(|update| call.merge(update));
            assert!(call.has_ended());
            assert_eq!(call.describe().command().as_deref(), Some("make"), "{updates:?}");
            assert_eq!(call.outcome(), ("no".into(), Some(3)), "{updates:?}");
        }
    }

    #[test]
    fn the_same_edit_under_another_id_is_the_same_call() {
        let edit = |id: &str| {
            let mut call = Call::new(id);
            call.merge(&json!({"kind": "edit", "locations": [{"path": "a"}], "rawInput": {"call_id": id, "new": "x"}}));
            call.describe()
        };
        assert_eq!(edit("1").arguments, edit("2").arguments);
        assert_eq!((&*edit("1").name, &*edit("1").subject()), ("edit", "a"));
    }
}
