//! Queries Codex for the hooks that it would run. Only Codex knows the hash by which it trusts a hook.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use forestay_base::path::AbsPath;
use serde::Deserialize;
use serde_json::{Value, json};
use wait_timeout::ChildExt;

use crate::setup::events::is_forestay_hook;
use crate::setup::{HostConfigDirectory, files};
use crate::system::to_native;

/// Features that use the network and are not needed to list hooks.
const DISABLED_FEATURES: [&str; 3] = ["analytics.enabled", "features.apps", "features.remote_plugin"];

#[derive(Deserialize)]
pub struct HookListing {
    pub hooks: Vec<CodexHook>,
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default)]
    pub errors: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CodexHook {
    pub key: String,
    pub event_name: String,
    command: Option<String>,
    source_path: AbsPath,
    pub enabled: bool,
    pub current_hash: String,
    pub trust_status: String,
}

pub fn list_forestay_hooks(
    host_config: &HostConfigDirectory,
    plugin: Option<&AbsPath>,
    cwd: &AbsPath,
) -> anyhow::Result<HookListing> {
    let mut result = call_app_server(host_config, plugin.is_some(), "hooks/list", json!({"cwds": [cwd]}))?;
    let first = result.pointer_mut("/data/0").map(Value::take).unwrap_or_default();
    let mut listing: HookListing =
        serde_json::from_value(first).context("cannot read Codex's list of hooks")?;
    listing.hooks.retain(|hook| match plugin {
        Some(directory) => files::is_same_file(&hook.source_path, &directory.join("hooks/hooks.json")),
        None => {
            hook.command.as_deref().is_some_and(is_forestay_hook)
                && files::is_same_file(&hook.source_path, &host_config.get_hooks_path())
        }
    });
    Ok(listing)
}

/// Sends one request to `codex app-server`, which stops responding once its stdin is closed.
fn call_app_server(
    host_config: &HostConfigDirectory,
    with_plugins: bool,
    method: &str,
    params: Value,
) -> anyhow::Result<Value> {
    let disabled_features =
        DISABLED_FEATURES.into_iter().chain((!with_plugins).then_some("features.plugins"));
    // Codex resolves the symlinks in CODEX_HOME but not those in its default directory, and keys trust by path.
    let codex_home = std::env::var_os("CODEX_HOME")
        .filter(|value| !value.is_empty())
        .map(|_| ("CODEX_HOME", to_native(&host_config.directory)));
    let mut server = Command::new(host_config.find_executable().context("`codex` is not on PATH")?)
        .arg("app-server")
        .args(disabled_features.flat_map(|key| ["-c".to_owned(), format!("{key}=false")]))
        .envs(codex_home)
        .current_dir(to_native(&host_config.directory))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot start `codex`")?;
    let (mut input, output) =
        server.stdin.take().zip(server.stdout.take()).context("`codex` has no pipes")?;
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(output).lines().map_while(Result::ok).try_for_each(|l| sender.send(l))
    });
    let mut send_request = move |id: u32, method: &str, params: Value| {
        const NO_RESPONSE: &str = "`codex app-server` did not respond";
        writeln!(input, "{}", json!({"id": id, "method": method, "params": params})).context(NO_RESPONSE)?;
        loop {
            let line = lines.recv_timeout(Duration::from_secs(30)).ok().context(NO_RESPONSE)?;
            let reply: Value = serde_json::from_str(&line).unwrap_or_default();
            match (reply["id"] == id, reply.get("result")) {
                (true, Some(result)) => return Ok(result.clone()),
                (true, None) => bail!("Codex returned the error {}", reply["error"]["message"]),
                (false, _) => {}
            }
        }
    };
    let client = json!({"clientInfo": {"name": "forestay", "version": env!("CARGO_PKG_VERSION")}});
    let result = send_request(1, "initialize", client).and_then(|_| send_request(2, method, params));
    drop(send_request);
    if server.wait_timeout(Duration::from_secs(5))?.is_none() {
        server.kill()?;
    }
    result
}
