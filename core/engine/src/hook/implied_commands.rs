//! The shell commands that one of Claude Code's own tools runs without firing a `Bash` hook.

use forestay_base::context::Context;
use forestay_base::request::{ImpliedCommand, Shell, ToolRequest};
use forestay_base::world::World;
use forestay_drift as drift;
use forestay_drift::SkillFile;
use forestay_hosts::Event;
use serde_json::Value;

pub fn list_implied_commands(
    request: &ToolRequest<'_>,
    event: &Event,
    context: &Context,
    world: &dyn World,
) -> Vec<ImpliedCommand> {
    let ToolRequest::Tool { name, input } = request else { return Vec::new() };
    let get_text = |key| input.get(key).and_then(Value::as_str).unwrap_or_default();
    let (skill_name, arguments) = match &**name {
        "ExitWorktree" if input["action"] != "keep" && is_enabled(&input["discard_changes"]) => {
            let text = "git worktree remove --force .".to_owned();
            return vec![ImpliedCommand { shell: Shell::Bash, text: Ok(text), location: None }];
        }
        "Skill" => (get_text("skill"), get_text("args")),
        "SlashCommand" => get_text("command").split_once(' ').unwrap_or((get_text("command"), "")),
        _ => return Vec::new(),
    };
    let project = event.workspaces.first().unwrap_or(&event.cwd);
    let get_variables = |skill: &SkillFile| {
        [
            ("CLAUDE_PROJECT_DIR", project.clone()),
            ("CLAUDE_SKILL_DIR", skill.path.join("..")),
            ("CLAUDE_PLUGIN_ROOT", skill.root.clone()),
        ]
    };
    let mut commands = Vec::new();
    for skill in drift::find_skill_files(skill_name, project, context, world) {
        let shell = match skill.get_front_matter_value("shell") {
            Some("powershell") => Shell::Powershell,
            _ => Shell::Bash,
        };
        if let Err(error) = &skill.text {
            commands.push(ImpliedCommand {
                shell,
                text: Err(format!("{}: {error}", skill.path)),
                location: None,
            });
        }
        for (line_index, template) in skill.list_inline_commands() {
            let text = get_variables(&skill).iter().fold(template.to_owned(), |text, (name, path)| {
                text.replace(&format!("${{{name}}}"), path.as_str())
            });
            let text = substitute_arguments(&text, arguments, &skill.list_argument_names());
            commands.push(ImpliedCommand {
                shell,
                text: Ok(text),
                location: Some((skill.path.clone(), line_index)),
            });
        }
    }
    commands
}

/// The host coerces a flag that the model sends as a string.
fn is_enabled(flag: &Value) -> bool {
    *flag == true || *flag == "true"
}

/// Replaces `$ARGUMENTS`, `$ARGUMENTS[N]`, `$N` and `$NAME` as text, before the shell sees the command.
fn substitute_arguments(template: &str, arguments: &str, names: &[&str]) -> String {
    let words =
        shlex::split(arguments).unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect());
    let (mut text, mut rest) = (String::new(), template);
    // The guard rejects a larger result.
    while let Some((before, after)) =
        rest.split_once('$').filter(|_| text.len() <= forestay_analyzer::limits::MAX_TEXT_BYTES)
    {
        let (name, tail) =
            after.split_at(after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len()));
        let get_word = |index: &str| words.get(index.parse::<usize>().ok()?).map(String::as_str);
        let subscript = tail.strip_prefix('[').and_then(|tail| tail.split_once(']'));
        let replacement = match (name, subscript) {
            ("ARGUMENTS", Some((index, tail))) if let Some(word) = get_word(index) => Some((word, tail)),
            ("ARGUMENTS", _) => Some((arguments, tail)),
            _ if let Some(index) = names.iter().position(|declared| *declared == name) => {
                Some((words.get(index).map_or("", String::as_str), tail))
            }
            _ => get_word(name).map(|word| (word, tail)),
        };
        let value;
        (value, rest) = replacement.unwrap_or(("$", after));
        text.extend([before, value]);
    }
    text + rest
}
