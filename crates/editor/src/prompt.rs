//! Turns an editor's prompt into the text of one input.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource as Resource};
use agent_client_protocol::{Error, ErrorCode};
use attain_protocol::text::{fenced, paragraphs};
use attain_session::is_command;
use url::Url;

/// A mention stands where it was typed, and embedded text follows the message.
pub(crate) fn text(blocks: &[ContentBlock]) -> Result<String, Error> {
    let (mut typed, mut attached) = (String::new(), Vec::new());
    for block in blocks {
        let uri = match block {
            ContentBlock::Text(content) => {
                typed.push_str(&content.text);
                continue;
            }
            ContentBlock::ResourceLink(link) => &link.uri,
            ContentBlock::Resource(embedded) => match &embedded.resource {
                Resource::TextResourceContents(it) => {
                    attached.push(format!("{}:\n{}", mention(&it.uri), fenced("", &it.text)));
                    &it.uri
                }
                Resource::BlobResourceContents(it) => &it.uri,
                _ => return Err(unsupported()),
            },
            _ => return Err(unsupported()),
        };
        if typed.ends_with(|c: char| !c.is_whitespace()) {
            typed.push(' ');
        }
        typed.push_str(&mention(uri));
    }
    // What a file holds must never be read as a command's flags.
    Ok(if is_command(&typed) || attached.is_empty() { typed } else { paragraphs([typed].into_iter().chain(attached)) })
}

/// `@/path/of/file#L1-2`, or any other address as it is.
fn mention(uri: &str) -> String {
    let as_path = |url: Url| {
        let path = (url.scheme() == "file").then(|| url.to_file_path().ok())??;
        Some(format!("{}{}", path.display(), url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default()))
    };
    format!("@{}", Url::parse(uri).ok().and_then(as_path).unwrap_or_else(|| uri.to_owned()))
}

fn unsupported() -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, "attain takes no images or audio here. Save the file and mention it.")
}
