//! Embeds every `agent/NAME/SKILL.md`, so that adding a skill or an in-agent command is adding a file.

use std::{env, fs, io};

pub fn embed_skills() -> io::Result<()> {
    println!("cargo::rerun-if-changed=agent");
    let mut entries = Vec::new();
    for directory in fs::read_dir("agent")? {
        let directory = directory?;
        if let Ok(text) = fs::read_to_string(directory.path().join("SKILL.md")) {
            entries.push((directory.file_name().to_string_lossy().into_owned(), text.replace("\r\n", "\n")));
        }
    }
    entries.sort();
    fs::write(
        format!("{}/skills.rs", env::var("OUT_DIR").map_err(io::Error::other)?),
        format!("&{entries:?}"),
    )
}
