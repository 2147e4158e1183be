//! Links the binary statically on Linux, which takes about a quarter off every hook's time.
//!
//! `-C target-feature=+crt-static` would do it, but cargo cannot ask for that for one binary: it would reach
//! the procedural macros and the Python and Node libraries too. So the linker is shown a directory in which each
//! system library that rustc names is the static one.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

const STATIC_REPLACEMENTS: [(&str, &[&str]); 3] = [
    ("libc.a", &["libc.a", "libgcc_eh.a", "libgcc.a"]),
    ("libgcc_s.a", &["libgcc_eh.a", "libgcc.a"]),
    ("libm.a", &["libm.a"]),
];

pub fn configure_linker() -> io::Result<()> {
    let get_env = |name| env::var(name).unwrap_or_default();
    let is_native_glibc = get_env("TARGET") == get_env("HOST") && get_env("TARGET").ends_with("-linux-gnu");
    if !is_native_glibc || get_env("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return Ok(());
    }
    let directory = get_env("OUT_DIR");
    for (name, archives) in STATIC_REPLACEMENTS {
        // Some distributions ship the static C library in a package of its own.
        let Some(paths) = archives.iter().map(|archive| find_archive(archive)).collect::<Option<Vec<_>>>()
        else {
            return Ok(());
        };
        fs::write(Path::new(&directory).join(name), format!("GROUP(\"{}\")\n", paths.join("\" \"")))?;
    }
    for argument in [&format!("-L{directory}"), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

fn find_archive(archive: &str) -> Option<String> {
    let output = Command::new("cc").arg(format!("-print-file-name={archive}")).output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.trim().to_owned())
        .filter(|path| Path::new(path).is_absolute())
}
