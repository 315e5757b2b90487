//! What a server gets of the environment.

use std::path::Path;

use attain_config::{Env, McpServer};

/// What a program needs to find its files and its packages. Anything else may be a key, and must be named in `env`.
const INHERITED: &[&str] =
    &["DISPLAY", "HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER", "VIRTUAL_ENV", "WAYLAND_DISPLAY"];
const INHERITED_PREFIXES: &[&str] = &[
    "ASDF_",
    "CONDA_",
    "COREPACK_",
    "DBUS_",
    "DOCKER_",
    "LC_",
    "MISE_",
    "NODE_",
    "NPM_CONFIG_",
    "NVM_",
    "PIP_",
    "SSL_CERT_",
    "UV_",
    "XDG_",
];
const INHERITED_SUFFIXES: &[&str] = &["_CA_BUNDLE", "_HOME", "_PROXY", "_ROOT"];

/// A shorter value is no secret, and may be part of any word.
const SHORTEST_SECRET: usize = 8;

/// What the servers of a session in `folder` may name, `${workspaceFolder}` included.
pub(super) fn for_servers(env: &Env, folder: &Path) -> Env {
    env.with_path_outside(folder).iter().chain([("workspaceFolder".as_ref(), folder.as_os_str())]).collect()
}

pub(super) struct Variables<'a>(pub(super) &'a Env);

impl Variables<'_> {
    pub(super) fn inherited(&self) -> Env {
        let is_inherited = |name: String| {
            INHERITED.contains(&name.as_str())
                || INHERITED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || INHERITED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
        };
        self.0.iter().filter(|(name, _)| is_inherited(name.to_string_lossy().to_uppercase())).collect()
    }

    /// The config with each `${NAME}` and `${NAME:-default}` filled in.
    pub(super) fn expand_all(&self, config: &McpServer) -> Result<McpServer, String> {
        let mut config = config.clone();
        for text in texts(&mut config) {
            *text = self.expand(text)?;
        }
        Ok(config)
    }

    fn expand(&self, mut text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some(Reference { before, name, default, after }) = Reference::first(text) {
            let value = self.0.get(name).or(default).ok_or_else(|| format!("it needs {name}, which is not set"))?;
            expanded.extend([before, value]);
            text = after;
        }
        Ok(expanded + text)
    }

    /// Puts `${NAME}` back wherever a message repeats its value.
    pub(super) fn conceal(&self, config: &McpServer, message: &str) -> String {
        let mut message = message.to_owned();
        for text in texts(&mut config.clone()) {
            for Reference { name, .. } in
                std::iter::successors(Reference::first(text), |last| Reference::first(last.after))
            {
                if let Some(value) = self.0.get(name).filter(|value| value.len() >= SHORTEST_SECRET) {
                    message = message.replace(value, &format!("${{{name}}}"));
                }
            }
        }
        message
    }
}

fn texts(config: &mut McpServer) -> impl Iterator<Item = &mut String> {
    let McpServer { command, args, env, cwd, url, headers, .. } = config;
    command.iter_mut().chain(args).chain(env.values_mut()).chain(cwd).chain(url).chain(headers.values_mut())
}

struct Reference<'a> {
    before: &'a str,
    name: &'a str,
    default: Option<&'a str>,
    after: &'a str,
}

impl<'a> Reference<'a> {
    fn first(text: &'a str) -> Option<Self> {
        let (before, rest) = text.split_once("${")?;
        let (inside, after) = rest.split_once('}')?;
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        // Cursor and VS Code write `${env:NAME}`.
        Some(Self { before, name: name.strip_prefix("env:").unwrap_or(name), default, after })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_filled_once_and_a_missing_one_is_named() {
        let env = [("A", "${B}"), ("B", "b")].into_iter().collect();
        let expand = |text| Variables(&env).expand(text);
        assert_eq!(expand("${A}/${env:B}/${C:-c}/${B:-x}/$B/${").unwrap(), "${B}/b/c/b/$B/${");
        assert_eq!(expand("${C}").unwrap_err(), "it needs C, which is not set");
    }
}
