//! What is left out with no ignore file: caches and build output whose names no source shares.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Builtin {
    /// Left out even where git tracks it, since merely running the tests rewrites it.
    Cache,
    /// Left out unless git tracks it.
    Output,
}

pub(crate) fn file(name: &[u8]) -> Option<Builtin> {
    match name {
        b".DS_Store" | b".coverage" | b".eslintcache" => Some(Builtin::Cache),
        _ => name.ends_with(b".pyc").then_some(Builtin::Output),
    }
}

/// `holds` says whether the folder has a file of that name.
pub(crate) fn folder(name: &[u8], holds: impl Fn(&str) -> bool) -> Option<Builtin> {
    let is_output = match name {
        b"__pycache__"
        | b".pytest_cache"
        | b".mypy_cache"
        | b".ruff_cache"
        | b".hypothesis"
        | b".ipynb_checkpoints"
        | b".parcel-cache"
        | b".nyc_output"
        | b".turbo"
        | b".gradle"
        | b".zig-cache"
        | b".hg"
        | b".jj"
        | b".svn" => {
            return Some(Builtin::Cache);
        }
        b"node_modules" | b".venv" | b".tox" | b".nox" | b".next" | b".nuxt" | b".svelte-kit" | b".terraform"
        | b".dart_tool" | b".stack-work" => true,
        b"target" => holds("CACHEDIR.TAG") || holds(".rustc_info.json"),
        b"build" => holds("CMakeCache.txt") && !holds("CMakeLists.txt"),
        _ if name.ends_with(b"env") || name.starts_with(b"venv") || name.starts_with(b".venv") => holds("pyvenv.cfg"),
        _ => name.ends_with(b".egg-info"),
    };
    is_output.then_some(Builtin::Output)
}
