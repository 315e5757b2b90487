//! Tells a person what a session is doing, line by line.

use std::io::{self, Write};

use anstyle::Style;
use attain_protocol::text::one_line;
use attain_protocol::{Activity, Delta, Event, Headline, Prompt, Source, Tone, ToolResult, ToolStatus};

use crate::print::{DIM, style, styled};

const LINE_CHARS: usize = 160;
const SHOWN_OUTPUT_LINES: usize = 3;

pub(crate) struct Progress {
    out: Box<dyn Write>,
    detail: Detail,
    /// What was streamed of the reply in the making.
    streamed: String,
    activity: Activity,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Enough to follow along.
    Brief,
    /// Whole prompts and tool results.
    Full,
}

impl Progress {
    pub(crate) fn new(out: impl Write + 'static, detail: Detail) -> Self {
        Self { out: Box::new(out), detail, streamed: String::new(), activity: Activity::Idle }
    }

    pub(crate) fn delta(&mut self, delta: &Delta) -> io::Result<()> {
        match delta {
            Delta::Text(text) => {
                self.streamed.push_str(text);
                styled(&mut self.out, Style::new(), text)
            }
            Delta::Thinking(_) => Ok(()),
            Delta::Restart => self.end_streamed_line(),
        }
    }

    /// Only what may take long is worth a line.
    pub(crate) fn activity(&mut self, activity: &Activity) -> io::Result<()> {
        let is_new = std::mem::replace(&mut self.activity, activity.clone()) != *activity;
        match activity {
            Activity::Idle | Activity::Working | Activity::Waiting { until: Some(_), .. } => Ok(()),
            _ if is_new => self.line(DIM, &format!("{} {activity}…", Tone::Quiet.mark())),
            _ => Ok(()),
        }
    }

    pub(crate) fn event(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::RunStarted { prompts, .. } | Event::Steered { prompts } => {
                prompts.iter().try_for_each(|prompt| self.prompt(prompt))
            }
            Event::Replied(reply) if reply.text == self.streamed => self.end_streamed_line(),
            Event::Replied(reply) => self.line(Style::new(), &reply.text),
            Event::ToolStarted(call) if self.detail == Detail::Full => {
                self.line(Style::new().bold(), &format!("→ {} {}", call.name, call.arguments))
            }
            Event::ToolStarted(call) => {
                self.line(Style::new().bold(), &format!("→ {} {}", call.name, one_line(&call.subject(), LINE_CHARS)))
            }
            Event::ToolEnded(result) => self.result(result),
            _ => event.headline().map_or(Ok(()), |headline| self.headline(&headline)),
        }
    }

    fn headline(&mut self, Headline { tone, text, detail }: &Headline) -> io::Result<()> {
        self.line(style(*tone), &format!("{} {}", tone.mark(), text.replace('\n', "\n  ")))?;
        self.indented(Style::new(), detail)
    }

    pub(crate) fn indented(&mut self, style: Style, text: &str) -> io::Result<()> {
        self.line(style, &text.lines().map(|line| format!("  {line}\n")).collect::<String>())
    }

    fn prompt(&mut self, Prompt { source, text }: &Prompt) -> io::Result<()> {
        let shown = if self.detail == Detail::Full {
            text.clone()
        } else {
            one_line(text.lines().next().unwrap_or_default(), LINE_CHARS)
        };
        match source {
            Source::User | Source::Loop => self.line(Style::new().bold(), &format!("> {text}")),
            Source::Continuation => self.line(style(Tone::Goal), &shown),
            Source::Goal | Source::Attain if self.detail == Detail::Brief => Ok(()),
            Source::Hook if self.detail == Detail::Brief => self.line(DIM, &one_line(text, LINE_CHARS)),
            Source::Goal | Source::Attain | Source::Job | Source::Hook => self.line(DIM, &shown),
        }
    }

    fn result(&mut self, result: &ToolResult) -> io::Result<()> {
        let style = if result.status == ToolStatus::Failed { style(Tone::Bad).dimmed() } else { DIM };
        if self.detail == Detail::Full {
            return self.indented(style, &result.text);
        }
        // What a file holds is no news, but how a command ended is.
        let count = if result.exit.is_some() || result.status == ToolStatus::Failed { SHOWN_OUTPUT_LINES } else { 0 };
        let mut last: Vec<String> = result
            .text
            .lines()
            .rev()
            .filter(|line| !line.trim().is_empty())
            .take(count)
            .map(|line| one_line(line, 2 * LINE_CHARS))
            .collect();
        last.reverse();
        self.indented(style, &last.join("\n"))
    }

    fn line(&mut self, style: Style, text: &str) -> io::Result<()> {
        self.end_streamed_line()?;
        if text.trim().is_empty() { Ok(()) } else { styled(&mut self.out, style, &format!("{}\n", text.trim_end())) }
    }

    fn end_streamed_line(&mut self) -> io::Result<()> {
        let streamed = std::mem::take(&mut self.streamed);
        if streamed.is_empty() || streamed.ends_with('\n') { Ok(()) } else { writeln!(self.out) }
    }
}
