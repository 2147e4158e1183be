//! Compiles `data/path_classes.toml`, with the paths and directories in the hosts' specs.

use std::collections::BTreeMap;
use std::fmt::Write;

use forestay_codegen::{Result, format_slice, load_table};
use forestay_hosts::{Host, ProtectedPaths};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PathClass {
    paths: Vec<String>,
    #[serde(default)]
    except: Vec<String>,
}

fn get_host_paths(class_name: &str, protected_paths: &ProtectedPaths) -> &'static [&'static str] {
    match class_name {
        "forestay_files" => protected_paths.forestay_plugin,
        "hooks" => protected_paths.hooks,
        "agent_settings" => protected_paths.settings,
        "secret" => protected_paths.credentials,
        _ => &[],
    }
}

/// Copies these fields, because a reference to a spec would link its protocol and tables into the browser's WASM.
fn compile_host_directories() -> String {
    let entries = format_slice(Host::iter_specs(), |spec| {
        format!(
            "HostDirectory {{ name: {:?}, variable: {:?}, programs: {:?}, hook_disabling_variables: &{:?} }}",
            spec.directory_name,
            spec.directory_variable,
            [spec.executable_name, spec.id],
            spec.hook_disabling_variables
        )
    });
    format!("pub static HOST_DIRECTORIES: &[HostDirectory] = {entries};\n")
}

pub fn compile_path_classes() -> Result<String> {
    let entry = |path: &String| {
        let (anchor, rest) = match (path.strip_prefix("~/"), path.strip_prefix('/')) {
            (Some(rest), _) => ("Home", rest),
            (_, Some(rest)) => ("Root", rest),
            _ => ("Anywhere", path.as_str()),
        };
        let names = format_slice(rest.split('/'), |name| {
            let (prefix, suffix) =
                name.split_once('*').map_or((name, None), |(prefix, suffix)| (prefix, Some(suffix)));
            format!("ComponentPattern {{ prefix: {prefix:?}, suffix: {suffix:?} }}")
        });
        format!("PathPattern {{ anchor: PatternAnchor::{anchor}, names: {names} }}")
    };
    let mut code = compile_host_directories();
    for (name, mut class) in load_table::<BTreeMap<String, PathClass>>("data/path_classes.toml")? {
        let host_paths = Host::iter_specs().flat_map(|spec| get_host_paths(&name, &spec.protected_paths));
        class.paths.extend(host_paths.map(|path| (*path).to_owned()));
        let (paths, except) = (format_slice(&class.paths, entry), format_slice(&class.except, entry));
        writeln!(
            code,
            "pub static {}: PathPatternSet = PathPatternSet {{ paths: {paths}, except: {except} }};",
            name.to_uppercase()
        )?;
    }
    Ok(code)
}
