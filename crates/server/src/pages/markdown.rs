//! A model's Markdown as HTML that loads nothing and runs nothing.

use attain_protocol::text::plain;
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

const SAFE_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

pub(super) fn render(text: &str) -> Markup {
    let text = plain(text);
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut closings = Vec::new();
    let events = Parser::new_ext(&text, options).map(|event| match event {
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
    });
    let mut rendered = String::new();
    pulldown_cmark::html::push_html(&mut rendered, events);
    html! { div.prose { (PreEscaped(rendered)) } }
}

#[cfg(test)]
mod tests {
    fn rendered(text: &str) -> String {
        let html = super::render(text).into_string();
        html["<div class=\"prose\">".len()..html.len() - "</div>".len()].replace('\n', "")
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
