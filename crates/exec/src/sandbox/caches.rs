//! The package caches that commands may write to.

use std::path::{Path, PathBuf};

use super::Policy;
use super::environment::Variables;
use crate::paths::{is_within, path_in, resolve};

struct Cache {
    /// The variable that moves it.
    variable: Option<&'static str>,
    usual: Place,
    sharing: Sharing,
}

enum Place {
    Home(&'static str),
    Caches(&'static str),
}

enum Sharing {
    Whole,
    /// The rest holds programs or settings. A name that ends in `/` is a folder.
    Parts(&'static [&'static str]),
    /// `npx`, `uvx` and `bunx` run programs straight from it, MCP servers among them, so the sandbox has its own.
    Never,
}

const CARGO: &[&str] = &["registry/", "git/", ".package-cache", ".package-cache-mutate"];
const GRADLE: &[&str] = &["caches/", "daemon/", "native/", "notifications/", "workers/", "wrapper/", ".tmp/"];

const CACHES: &[Cache] = {
    use Place::{Caches, Home};
    use Sharing::{Never, Parts, Whole};
    const fn cache(variable: Option<&'static str>, usual: Place, sharing: Sharing) -> Cache {
        Cache { variable, usual, sharing }
    }
    &[
        cache(Some("BUN_INSTALL_CACHE_DIR"), Home(".bun/install/cache"), Never),
        cache(Some("CARGO_HOME"), Home(".cargo"), Parts(CARGO)),
        cache(Some("CCACHE_DIR"), Caches("ccache"), Whole),
        cache(Some("COMPOSER_CACHE_DIR"), Caches("composer"), Whole),
        cache(Some("DENO_DIR"), Caches("deno"), Never),
        cache(Some("GOCACHE"), Caches("go-build"), Whole),
        cache(Some("GOMODCACHE"), Home("go/pkg/mod"), Whole),
        cache(Some("GOPATH"), Home("go"), Parts(&["pkg/"])),
        cache(Some("GRADLE_USER_HOME"), Home(".gradle"), Parts(GRADLE)),
        cache(Some("NUGET_PACKAGES"), Home(".nuget/packages"), Whole),
        cache(Some("PIP_CACHE_DIR"), Caches("pip"), Whole),
        cache(Some("POETRY_CACHE_DIR"), Caches("pypoetry"), Whole),
        cache(Some("SCCACHE_DIR"), Caches("sccache"), Whole),
        cache(Some("UV_CACHE_DIR"), Caches("uv"), Never),
        cache(Some("YARN_CACHE_FOLDER"), Caches("yarn"), Whole),
        cache(Some("ZIG_GLOBAL_CACHE_DIR"), Home(".cache/zig"), Whole),
        cache(Some("npm_config_cache"), Home(".npm"), Never),
        cache(Some("npm_package_config_node_gyp_devdir"), Caches("node-gyp"), Whole),
        cache(None, Home(".local/share/pnpm"), Parts(&["store/"])),
        cache(None, Home(".m2"), Parts(&["repository/"])),
        cache(None, Home(".yarn/berry"), Parts(&["cache/", "index/", "metadata/"])),
    ]
};

/// The paths to grant beside `writable`. A cache that is missing or not shared is moved to the sandbox's own folder.
pub(super) fn grant(policy: &Policy, writable: &[PathBuf], variables: &mut Variables) -> Vec<PathBuf> {
    let home = path_in(&policy.env, "HOME");
    let usual_caches = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let caches = path_in(&policy.env, "XDG_CACHE_HOME").or_else(|| Some(home.as_ref()?.join(usual_caches)));
    let lasting = caches.as_ref().map(|caches| caches.join("attain-sandbox"));
    let own = lasting.filter(|own| std::fs::create_dir_all(own).is_ok()).unwrap_or_else(|| policy.scratch.clone());

    let mut granted = vec![own.clone()];
    for cache in CACHES {
        let (base, name) = match cache.usual {
            Place::Home(name) => (&home, name),
            Place::Caches(name) => (&caches, name),
        };
        let moved = cache.variable.and_then(|variable| path_in(&policy.env, variable));
        let folder = moved.or_else(|| Some(base.as_ref()?.join(name))).filter(|folder| folder.is_dir());
        match (folder, &cache.sharing, cache.variable) {
            (Some(folder), ..) if is_within(&resolve(&folder), writable) => {}
            (Some(folder), Sharing::Whole, _) => granted.push(folder),
            (Some(folder), Sharing::Parts(parts), _) => granted.extend(parts.iter().map(|part| make(&folder, part))),
            (.., Some(variable)) => _ = variables.insert(variable.into(), own.join(variable.to_lowercase()).into()),
            (.., None) => {}
        }
    }
    granted
}

/// Only what exists can be granted. What cannot be made is left out.
fn make(folder: &Path, part: &str) -> PathBuf {
    let path = folder.join(part);
    let _ = if part.ends_with('/') { std::fs::create_dir(&path) } else { std::fs::File::create_new(&path).map(drop) };
    path
}
