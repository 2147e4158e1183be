//! Generates `plugins/` and the marketplace manifests from the files that `install` writes, and fails if they are
//! stale. `UPDATE_EXPECT=1 cargo test generated` rewrites them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, ensure};
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_hosts::{Event, HookFailureMode, HookResponse, HookStage, Host};
use serde_json::{Value, json};

use super::super::hosts::{PluginFormat, get_installer};
use super::super::install_manifest::compute_digest;
use super::super::skills::render_skills;
use super::SCRIPT;

const DESCRIPTION: &str = "Stops the commands, reads and writes that you could not recover from, reports changes to \
    the agent, and verifies verdict bundles. Needs the forestay program.";
const MISSING_BINARY_MESSAGE: &str = "Forestay refuses every tool call, because its plugin cannot find the forestay program. \
    The person can install it from their own terminal, with `cargo install --locked --path hooks` in a clone \
    of Forestay. If it is installed already, `forestay install` puts it where the plugin looks.";

type GeneratedFiles = BTreeMap<String, String>;

fn format_json(value: &Value) -> String {
    format!("{value:#}\n")
}

fn render_hook_script(host: Host) -> Result<String> {
    let session_start_event = host.get_spec().get_event_name(HookStage::SessionStart);
    let root = AbsPath::parse("/")?;
    let payload = json!({"hook_event_name": session_start_event}).to_string();
    let event = Event::parse(host, payload.as_bytes(), &Context::new_minimal(root.clone(), root))?;
    let notice = HookResponse::Notify {
        user_message: Some(MISSING_BINARY_MESSAGE.into()),
        model_message: Some(MISSING_BINARY_MESSAGE.into()),
    }
    .to_outcome(&event);
    let fail_open_events = host.get_spec().iter_registered_events().filter(|&(event, failure_mode)| {
        failure_mode == HookFailureMode::FailOpen && event != session_start_event
    });
    Ok(include_str!("../../../agent/plugin-hook.sh")
        .replace("@FOLDER@", host.get_spec().directory_name)
        .replace("@HOST@", host.get_id())
        .replace("@START@", session_start_event)
        .replace("@WATCHED@", &fail_open_events.map(|(event, _)| event).collect::<Vec<_>>().join(" | "))
        .replace("@NOTICE@", &shlex::try_quote(notice.stdout.trim())?)
        .replace(
            "@REFUSAL@",
            &shlex::try_quote(HookResponse::build_deny_outcome(host, MISSING_BINARY_MESSAGE).stdout.trim())?,
        ))
}

fn build_hooks_json(host: Host, plugin_format: &PluginFormat) -> Value {
    let installer = get_installer(host);
    let mut file = installer.get_file_version().map_or(json!({}), |version| json!({"version": version}));
    for (event, failure_mode) in host.get_spec().iter_registered_events() {
        let command = (plugin_format.build_command)(SCRIPT, event);
        file["hooks"][event] = json!([installer.build_hook_entry(failure_mode, command)]);
    }
    file
}

fn build_plugin_files(host: Host, plugin_format: &PluginFormat) -> Result<GeneratedFiles> {
    let manifest = json!({
        "name": "forestay",
        "version": env!("CARGO_PKG_VERSION"),
        "description": DESCRIPTION,
        "author": {"name": "Forestay"},
        "license": env!("CARGO_PKG_LICENSE"),
    });
    let readme = format!(
        "# Forestay for {}\n\n{DESCRIPTION}\n\nForestay's `docs/hosts.md` says how to install both. This folder is \
         generated: edit `hooks/agent` instead.\n",
        host.get_display_name()
    );
    let mut files = GeneratedFiles::from_iter(render_skills(host, "forestay"));
    files.extend([
        (host.get_spec().config.plugin_manifests[0].into(), format_json(&manifest)),
        ("hooks/hooks.json".into(), format_json(&build_hooks_json(host, plugin_format))),
        (SCRIPT.into(), render_hook_script(host)?),
        ("README.md".into(), readme),
    ]);
    files.extend(plugin_format.extra_files.iter().map(|&(path, text)| (path.into(), text.into())));
    Ok(files)
}

/// Every generated file, by its path in the repository.
fn generate_files() -> Result<GeneratedFiles> {
    let (mut generated, mut digests) = (GeneratedFiles::new(), String::new());
    for host in Host::ALL {
        let Some(plugin_format) = get_installer(host).get_plugin_format() else { continue };
        let marketplace =
            (plugin_format.build_marketplace)(&format!("./plugins/{}", host.get_id()), DESCRIPTION);
        let files = build_plugin_files(host, &plugin_format)?
            .into_iter()
            .map(|(name, text)| (format!("plugins/{}/{name}", host.get_id()), text));
        generated.extend(files.chain([(plugin_format.marketplace_path.into(), format_json(&marketplace))]));
    }
    for (path, text) in &generated {
        digests += &format!("{}  {path}\n", compute_digest(text));
    }
    generated.insert("core/drift/data/plugins.sha256".into(), digests);
    Ok(generated)
}

fn list_files_recursively(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.flat_map(|path| if path.is_dir() { list_files_recursively(&path) } else { vec![path] }).collect()
}

fn write_files(root: &Path, files: &GeneratedFiles) -> Result<()> {
    if root.join("plugins").exists() {
        fs::remove_dir_all(root.join("plugins"))?;
    }
    for (name, text) in files {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap_or(root))?;
        fs::write(&path, text)?;
        #[cfg(unix)]
        if name.ends_with(SCRIPT) {
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
    }
    Ok(())
}

#[test]
fn plugin_files_are_up_to_date() -> Result<()> {
    let (root, files) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), generate_files()?);
    if env::var_os("UPDATE_EXPECT").is_some() {
        write_files(&root, &files)?;
    }
    const REMEDY: &str = "run `UPDATE_EXPECT=1 cargo test generated`";
    for (name, text) in &files {
        ensure!(
            fs::read_to_string(root.join(name)).is_ok_and(|found| found == *text),
            "{name} is stale: {REMEDY}"
        );
    }
    for path in list_files_recursively(&root.join("plugins")) {
        ensure!(
            files.keys().any(|name| root.join(name) == path),
            "{} is left over: {REMEDY}",
            path.display()
        );
    }
    Ok(())
}
