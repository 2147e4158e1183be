//! Detects settings that would disable hooks. The guard checks before a write, and a session after one.

use forestay_base::word_list::contains_word;
use serde_json::Value;

use crate::settings_file as parse;

/// The equivalents of Claude Code's `--bare` and `--safe-mode`.
pub const HOOK_DISABLING_VARIABLES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

/// `bytes` may be a whole file, in JSON or TOML, or only the text of an edit.
pub fn find_hook_disabling_reason(bytes: &[u8]) -> Option<&'static str> {
    let Ok(settings @ Value::Object(_)) = parse::parse_jsonc(bytes) else {
        let text = normalize_text(&String::from_utf8_lossy(bytes));
        let contains_any = |patterns: &[&str]| patterns.iter().any(|pattern| text.contains(pattern));
        let is_disabled = contains_any(&["disableallhooks:true", "disableallhooks=true", "hooks=false"])
            || disables_plugin(&text);
        return is_disabled.then_some("it disables hooks");
    };
    let has_forestay_hooks = settings["hooks"].to_string().contains("forestay");
    if !matches!(settings["disableAllHooks"], Value::Null | Value::Bool(false)) {
        Some("it sets disableAllHooks")
    } else if HOOK_DISABLING_VARIABLES.iter().any(|name| is_truthy(&settings["env"][name])) {
        Some("its `env` sets CLAUDE_CODE_SIMPLE or CLAUDE_CODE_SAFE_MODE")
    } else if disables_plugin(&normalize_text(
        &settings.get("enabledPlugins").unwrap_or(&settings).to_string(),
    )) {
        Some("it disables Forestay's plugin")
    } else if has_forestay_hooks && has_mistyped_key(&settings) {
        Some("a value of the wrong type makes Claude Code drop the file's hooks")
    } else if has_forestay_hooks && !parse::is_strict_json(bytes) {
        Some("it is not strict JSON, so Claude Code may drop the file's hooks")
    } else {
        None
    }
}

/// Claude Code drops all the hooks of a file in which a value has the wrong type.
pub fn has_mistyped_key(settings: &Value) -> bool {
    let is_mistyped = |key: &str, has_expected_type: fn(&Value) -> bool| {
        settings.get(key).is_some_and(|value| !has_expected_type(value))
    };
    is_mistyped("permissions", Value::is_object)
        || is_mistyped("env", Value::is_object)
        || is_mistyped("model", Value::is_string)
}

/// Returns true if Claude Code reads an environment variable with this `value` as enabled.
pub fn is_truthy(value: &Value) -> bool {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_ascii_lowercase);
    contains_word("1 on true yes", text.trim())
}

/// Lowercases `text` and removes whitespace and quoting.
fn normalize_text(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || matches!(c, '"' | '\'' | '\\'), "").to_lowercase()
}

fn disables_plugin(normalized_text: &str) -> bool {
    let mut entries =
        normalized_text.split("forestay@").skip(1).filter_map(|after| after.split([',', '}', '[']).next());
    entries.any(|entry| entry.ends_with("false"))
}
