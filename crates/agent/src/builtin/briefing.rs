//! The system prompt and the tool list.

use attain_protocol::text::{fill, paragraphs};
use attain_protocol::{Briefing, Event, RunEnd, ToolSpec};
use attain_tools::Background;

use super::{BuiltIn, instructions};
use crate::Host;

/// A model with no more room than this is offered no jobs or subagents, which only lead it astray.
const SMALL_WINDOW: u64 = 16_384;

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
        let (texts, problems): (Vec<_>, Vec<_>) =
            instructions::find(folder).map(|file| (file.text, file.problem)).unzip();
        problems.into_iter().flatten().try_for_each(|text| host.record(Event::Notice { text }))?;
        Ok(Briefing { system: paragraphs(system.chain(texts)), tools })
    }
}
