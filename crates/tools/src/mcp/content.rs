//! Turns a server's answer into a tool result.

use attain_protocol::{ToolResult, ToolStatus};
use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};

use crate::{Workbench, image};

const LEFT_OUT: &str = "[binary content left out]";

pub(super) fn result(bench: &Workbench, id: &str, answer: CallToolResult) -> ToolResult {
    let mut image = None;
    let show = |block| match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::Image(block) if image.is_none() => {
            match image::attach(&BASE64_STANDARD.decode(block.data).unwrap_or_default()) {
                Ok(attached) => {
                    image = Some(attached);
                    "[image]".into()
                }
                Err(problem) => format!("[image left out: {problem}]"),
            }
        }
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            _ => LEFT_OUT.into(),
        },
        ContentBlock::ResourceLink(link) => format!("[{}: {}]", link.name, link.uri),
        _ => LEFT_OUT.into(),
    };
    let mut text = answer.content.into_iter().map(show).collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        text = answer.structured_content.map_or_else(|| "[empty]".into(), |content| content.to_string());
    }
    let status = if answer.is_error == Some(true) { ToolStatus::Failed } else { ToolStatus::Ok };
    ToolResult { image, ..bench.result(id, text, status) }
}
