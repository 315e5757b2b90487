//! Reads a goal from a file or from standard input.

use std::io::Read;
use std::path::Path;

use attain_protocol::MAX_GOAL_CHARS;
use attain_session::Error;

/// The longest goal at four bytes a character, with room for its line ends.
const MAX_BYTES: u64 = 5 * MAX_GOAL_CHARS as u64;

pub(crate) fn read(folder: &Path, file: &Path) -> Result<String, Error> {
    let problem = |what: String| Error::Usage(format!("Cannot read the goal from {}: {what}", file.display()));
    let source: Box<dyn Read> = match file == Path::new("-") {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(folder.join(file)).map_err(|error| problem(error.to_string()))?),
    };
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| problem(error.to_string()))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(problem(format!(
            "a goal may be {MAX_GOAL_CHARS} characters. Keep the details in a file, and name that."
        )));
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| problem("it is not UTF-8 text. Save it as UTF-8.".into()))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").trim().to_owned())
}
