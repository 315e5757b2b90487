//! The system prompt and the tool list.

use std::io::Read;
use std::path::Path;

use attain_protocol::text::{fill, paragraphs};
use attain_protocol::{Briefing, Event, RunEnd, ToolSpec};
use attain_tools::Background;

use super::BuiltIn;
use crate::Host;

/// A model with no more room than this is offered no jobs or subagents, which only lead it astray.
const SMALL_WINDOW: u64 = 16_384;
/// Of each instruction file.
const MAX_INSTRUCTION_BYTES: u64 = 64 * 1024;

impl BuiltIn {
    /// Once for a conversation, and again if an MCP server came up too late for that. The cache is then lost, once.
    pub(super) async fn brief(&self, host: &dyn Host) -> Result<(), RunEnd> {
        let conversation = host.conversation();
        let Some(old) = conversation.request(self.purpose).map(|request| request.briefing) else {
            return host.record(Event::Briefed(self.briefing(host).await?));
        };
        let Some(mcp) = &self.mcp else { return Ok(()) };
        let (late, _) = mcp.specs(&old.tools).await;
        if late.is_empty() {
            return Ok(());
        }
        host.record(Event::Briefed(Briefing { system: old.system.clone(), tools: [old.tools.clone(), late].concat() }))
    }

    async fn briefing(&self, host: &dyn Host) -> Result<Briefing, RunEnd> {
        let has_crew = self.crew.is_some() && self.model.context().is_none_or(|window| window > SMALL_WINDOW);
        let mut tools = attain_tools::specs(if has_crew { Background::Offered } else { Background::Withheld });
        if has_crew {
            let specs: Vec<ToolSpec> = serde_json::from_str(include_str!("../../prompts/tools.json"))
                .expect("the file is valid; tests read it");
            tools.extend(specs);
        }
        if let Some(mcp) = &self.mcp {
            let (specs, problems) = mcp.specs(&tools).await;
            tools.extend(specs);
            problems.into_iter().try_for_each(|text| host.record(Event::Notice { text }))?;
        }
        let folder = &self.bench.folder;
        let values = [("folder", &*folder.to_string_lossy()), ("os", std::env::consts::OS)];
        let system = std::iter::once(fill(include_str!("../../prompts/system.md"), &values));
        Ok(Briefing { system: paragraphs(system.chain(instructions(folder))), tools })
    }
}

/// AGENTS.md, else CLAUDE.md, of each folder from the repository's root down to `folder`.
fn instructions(folder: &Path) -> Vec<String> {
    let root = attain_config::repository_root(folder);
    let folders = folder.ancestors().take_while(|ancestor| ancestor.starts_with(root));
    let found =
        folders.filter_map(|folder| ["AGENTS.md", "CLAUDE.md"].iter().find_map(|name| read(&folder.join(name), root)));
    let mut texts: Vec<String> = found.collect();
    texts.reverse();
    texts
}

fn read(path: &Path, root: &Path) -> Option<String> {
    // The agent can write here, and a link must not bring it what the sandbox hides.
    let target = path.canonicalize().ok().filter(|target| target.starts_with(root) && target.is_file())?;
    let mut bytes = Vec::new();
    std::fs::File::open(target).ok()?.take(MAX_INSTRUCTION_BYTES).read_to_end(&mut bytes).ok()?;
    let cut =
        if bytes.len() as u64 == MAX_INSTRUCTION_BYTES { "\n[Cut here. Read the file for the rest.]" } else { "" };
    let text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n") + cut;
    Some(fill(include_str!("../../prompts/instructions.md"), &[("path", &path.to_string_lossy()), ("text", &text)]))
}
