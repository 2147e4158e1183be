//! What the build scripts share: they compile the TOML tables to statics, so that the hook parses nothing at start-up.
#![allow(clippy::disallowed_methods, clippy::disallowed_macros, clippy::disallowed_types)]

use std::path::Path;
use std::{env, fs};

use serde::de::DeserializeOwned;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Writes `code` where the crate can `include!` it, and makes cargo rebuild it when `data/` changes.
pub fn write_generated_file(file_name: &str, code: String) -> Result<()> {
    println!("cargo::rerun-if-changed=data");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(file_name), code)?)
}

pub fn load_table<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    let path = path.as_ref();
    Ok(toml::from_str(&fs::read_to_string(path)?).map_err(|error| format!("{}: {error}", path.display()))?)
}

pub fn load_directory<T: DeserializeOwned>(directory: &str) -> Result<Vec<T>> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    paths.iter().map(load_table).collect()
}

/// `git-dir` is the variant `GitDir`. The compiler then checks that there is one.
pub fn to_variant_name(name: &str) -> String {
    name.split(['-', '_']).map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

pub fn format_slice<T>(items: impl IntoIterator<Item = T>, code: impl Fn(T) -> String) -> String {
    format!("&[{}]", items.into_iter().map(code).collect::<Vec<_>>().join(", "))
}
