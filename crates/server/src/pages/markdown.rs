//! A model's Markdown as HTML that loads nothing and runs nothing.

use attain_protocol::text::plain;
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

const SAFE_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];
/// The browser lays out only the pieces that are near its window.
const PIECE_BYTES: usize = 8_000;
const NEXT_PIECE: &str = r#"</div><div class="prose">"#;

pub(super) fn render(text: &str) -> Markup {
    let text = plain(text);
    let (mut closings, mut piece_start) = (Vec::new(), 0);
    let events = events(&text).flat_map(|(event, block_start)| {
        let next_piece = block_start.filter(|start| start - piece_start >= PIECE_BYTES).map(|start| {
            piece_start = start;
            Event::Html(NEXT_PIECE.into())
        });
        next_piece.into_iter().chain([disarm(event, &mut closings)])
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    html! { div.pieces { div.prose { (PreEscaped(rendered)) } } }
}

/// Takes the start out of a long text that is still growing, so that it need not be drawn again and again.
pub(super) fn take_settled(text: &mut String) -> Option<String> {
    if text.len() < 2 * PIECE_BYTES {
        return None;
    }
    let last_block = events(text).filter_map(|(_, block_start)| block_start).last().unwrap_or_default();
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |end| end + 1);
    let is_near_end = |cut: &usize| text.len() - cut <= PIECE_BYTES;
    let rest = match Some(line_start(last_block)).filter(is_near_end) {
        Some(cut) => text.split_off(cut),
        // The last block is too long in itself. If it is code, its rest needs a fence again.
        None => {
            let fence = ["```", "~~~"].into_iter().find(|fence| text[last_block..].starts_with(fence));
            let cut = Some(line_start(text.trim_end().len())).filter(is_near_end).unwrap_or(text.len());
            fence.map(|fence| format!("{fence}\n")).unwrap_or_default() + &text.split_off(cut)
        }
    };
    Some(std::mem::replace(text, rest))
}

/// Each event, and its place in the text if it starts a block at the top level.
fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Option<usize>)> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(text, options).into_offset_iter().scan(0, |depth, (event, range)| {
        let block_start = (*depth == 0).then_some(range.start);
        match event {
            Event::Start(_) => *depth += 1,
            Event::End(_) => *depth -= 1,
            _ => {}
        }
        Some((event, block_start))
    })
}

/// `closings` has the end tags of the links that are open.
fn disarm<'a>(event: Event<'a>, closings: &mut Vec<&'static str>) -> Event<'a> {
    match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        // Alignment would be an inline style, which the page's policy forbids.
        Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
        // An image is a link, since loading it would tell its host whatever the model put in the address.
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
            let address = html! { (dest_url) }.into_string();
            let is_safe = SAFE_SCHEMES.iter().any(|scheme| dest_url.to_ascii_lowercase().starts_with(scheme));
            closings.push(if is_safe { "</a>" } else { "</span>" });
            Event::InlineHtml(match is_safe {
                true => format!(r#"<a href="{address}" title="{address}" target="_blank" rel="noreferrer">"#).into(),
                false => format!(r#"<span title="{address}">"#).into(),
            })
        }
        Event::End(TagEnd::Link | TagEnd::Image) => Event::InlineHtml(closings.pop().unwrap_or_default().into()),
        event => event,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(text: &str) -> String {
        let html = render(text).into_string();
        html[r#"<div class="pieces"><div class="prose">"#.len()..html.len() - "</div></div>".len()].replace('\n', "")
    }

    /// The text as a page has it, once it has come a hundred characters at a time.
    fn streamed(whole: &str) -> String {
        let (mut shown, mut text) = (String::new(), String::new());
        for piece in whole.chars().collect::<Vec<_>>().chunks(100) {
            text.extend(piece);
            shown.extend(take_settled(&mut text).map(|settled| rendered(&settled)));
            assert!(text.len() < 2 * PIECE_BYTES);
        }
        shown + &rendered(&text)
    }

    #[test]
    fn a_long_text_is_cut_between_its_blocks_whether_it_comes_whole_or_streams() {
        let section = "## Étape\n\n- one\n\n- two\n\n```sh\na\n\nb\n```\n\n> c\n\n";
        let long = section.repeat(1000);
        assert!(rendered(&long).matches(NEXT_PIECE).count() >= 5);
        for shown in [rendered(&long), streamed(&long)] {
            assert_eq!(shown.replace(NEXT_PIECE, ""), rendered(section).repeat(1000));
        }
    }

    #[test]
    fn one_long_block_streams_without_loss_and_code_stays_code() {
        let code = streamed(&format!("```rust\n{}```\nafter", "# x\n".repeat(10_000)));
        let expected = format!("<pre><code>{}</code></pre><p>after</p>", "# x".repeat(10_000));
        assert_eq!(code.replace(NEXT_PIECE, "").replace("</code></pre><pre><code>", ""), expected);
        assert_eq!(streamed(&"語".repeat(20_000)).matches('語').count(), 20_000);
    }

    #[test]
    fn html_stays_text() {
        assert_eq!(rendered("a <b>*c*</b>"), "<p>a &lt;b&gt;<em>c</em>&lt;/b&gt;</p>");
        assert_eq!(rendered("<script>x()</script>"), "<pre><code>&lt;script&gt;x()&lt;/script&gt;</code></pre>");
    }

    #[test]
    fn only_web_and_mail_addresses_are_links() {
        for address in
            ["javascript:x", "JaVa&#115;cript:x", "data:text/html,x", "/api/sessions", "//a.test", "#token=x"]
        {
            assert!(rendered(&format!("[a]({address})")).starts_with("<p><span title="), "{address}");
        }
        assert!(rendered("[a](https://a.test/\"x)").starts_with("<p><a href=\"https://a.test/&quot;x\""));
    }

    #[test]
    fn an_image_is_a_link_and_is_not_loaded() {
        let link = r#"<a href="https://a.test" title="https://a.test" target="_blank" rel="noreferrer">cat</a>"#;
        assert_eq!(rendered("![cat](https://a.test)"), format!("<p>{link}</p>"));
    }

    #[test]
    fn a_table_has_no_inline_style() {
        assert!(rendered("| a |\n|--:|\n| 1 |").contains("<td>1</td>"));
    }
}
