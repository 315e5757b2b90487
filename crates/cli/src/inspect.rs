//! The commands that show one session, or the set-up.

use std::path::Path;

use attain_protocol::text::bullets;
use attain_protocol::{Event, Timestamp, Tone};
use attain_session::{Attain, Health, markdown};
use serde_json::json;

use crate::args::{Output, Target};
use crate::print::{self, style, styled};
use crate::progress::{Detail, Progress};

const PAGE: usize = 1_000;

pub(crate) fn status(attain: &Attain, folder: &Path, target: &Target) -> anyhow::Result<u8> {
    let (summary, now) = (attain.summary(&attain.find(target.session.as_deref(), folder)?)?, Timestamp::now());
    if !target.output.json {
        print::line(&format!("Session: {} in {}\n{}", summary.id, summary.folder.display(), summary.describe(now)))?;
        return Ok(0);
    }
    let mut status = match summary.goal_at(now) {
        Some(goal) => json!(Event::GoalStopped(Box::new(goal))),
        None => json!({"type": null, "session": summary.id, "goal": null, "outcome": null}),
    };
    if status["outcome"].is_null() {
        status["type"] = json!("status");
    }
    status["activity"] = json!(summary.activity);
    print::json(&status)?;
    Ok(0)
}

pub(crate) fn log(attain: &Attain, folder: &Path, target: &Target) -> anyhow::Result<u8> {
    let id = attain.summary(&attain.find(target.session.as_deref(), folder)?)?.id;
    let (mut progress, mut position) = (Progress::new(anstream::stdout(), Detail::Full), 0);
    while let page @ [.., last] = &attain.records(&id, position, PAGE)?[..] {
        position = last.seq;
        for record in page {
            if target.output.json { print::json(record)? } else { progress.event(&record.event)? }
        }
    }
    Ok(0)
}

pub(crate) async fn report(attain: &Attain, folder: &Path, target: &Target) -> anyhow::Result<u8> {
    let report = attain.report(&attain.find(target.session.as_deref(), folder)?).await?;
    if target.output.json {
        print::json(&report)?
    } else {
        print::line(&markdown(&report))?
    }
    Ok(0)
}

pub(crate) async fn doctor(attain: &Attain, folder: &Path, rebuild: bool, output: Output) -> anyhow::Result<u8> {
    let findings: Vec<_> = rebuild.then(|| attain.rebuild()).into_iter().chain(attain.doctor(folder).await).collect();
    let width = findings.iter().map(|finding| finding.topic.chars().count()).max().unwrap_or_default();
    for finding in &findings {
        if output.json {
            print::json(finding)?;
            continue;
        }
        let tone = match finding.health {
            Health::Ok => Tone::Good,
            Health::Absent => Tone::Quiet,
            Health::Limited => Tone::Warning,
            Health::Broken => Tone::Bad,
        };
        styled(&mut anstream::stdout(), style(tone), &format!("{} {:width$}  ", tone.mark(), finding.topic))?;
        print::line(&finding.text.replace('\n', &format!("\n{:1$}", "", width + 4)))?;
    }
    Ok(findings.iter().any(|finding| finding.health == Health::Broken).into())
}

pub(crate) fn trust(attain: &Attain, folder: &Path, output: Output) -> anyhow::Result<u8> {
    match attain.trust(folder)? {
        trusted if output.json => {
            let (path, reasons) = trusted.map(|it| (it.path.to_string_lossy().into_owned(), it.reasons)).unzip();
            print::json(&json!({"trusted": path, "reasons": reasons.unwrap_or_default()}))?;
        }
        Some(it) => print::line(&format!(
            "Trusted {} until it changes.\n{}",
            it.path.display(),
            bullets("With that:", it.reasons)
        ))?,
        None => print::line("This folder has no .attain/config.json, so there is nothing to trust.")?,
    }
    Ok(0)
}
