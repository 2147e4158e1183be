//! Codex's `.rules` files, which are Starlark programs.

use serde_json::Value;

use super::SettingsReader;
use crate::digest::hash_secret_part;
use crate::snapshot::ItemKind;

impl SettingsReader<'_> {
    /// A plain `prefix_rule` is a permission. The rest of the program is compared as a whole.
    pub(super) fn read_command_rules(&mut self, text: &str) {
        let mut other_statements = String::new();
        let mut lists = [("allow", Vec::new()), ("ask", Vec::new()), ("deny", Vec::new())];
        for statement in split_statements(text) {
            match parse_prefix_rule(&statement) {
                Some((list, rule)) => lists[list].1.push(rule),
                None => other_statements.extend([&statement, "\n"]),
            }
        }
        lists.iter().for_each(|(list, rules)| self.read_rules(list, rules));
        if !other_statements.is_empty() {
            let mut item = self.create_item(ItemKind::Grant, "command rules");
            item.add_part("", hash_secret_part(self.source.key, other_statements.as_bytes()));
            self.add_item(item);
        }
    }
}

/// Returns the strictness of the rule's decision, and the rule.
fn parse_prefix_rule(statement: &str) -> Option<(usize, Value)> {
    let arguments = statement.strip_prefix("prefix_rule(pattern=")?.strip_suffix("\")")?;
    let (pattern, decision) = arguments.rsplit_once(",decision=\"")?;
    let strictness = ["allow", "prompt", "forbidden"].iter().position(|known| *known == decision)?;
    let words: Vec<String> = serde_json::from_str(pattern).ok()?;
    let command = shlex::try_join(words.iter().map(String::as_str)).ok()?;
    Some((strictness, format!("Shell({command}:*)").into()))
}

/// Returns each statement on one line, with its indentation and without comments, redundant spaces or trailing commas.
fn split_statements(text: &str) -> Vec<String> {
    // Triple-quoted strings are not parsed, so comments cannot be identified safely.
    if text.contains("\"\"\"") || text.contains("'''") {
        return vec![text.to_owned()];
    }
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut statements, mut line) = (Vec::new(), String::new());
    let (mut quote, mut depth, mut has_pending_space) = (None, 0usize, false);
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) => {
                line.push(c);
                line.extend(chars.next_if(|_| c == '\\'));
                quote = quote.filter(|_| c != open);
            }
            (None, '#') => while chars.next_if(|next| *next != '\n').is_some() {},
            (None, '\n') if depth == 0 => statements.push(std::mem::take(&mut line)),
            (None, ' ' | '\t') if line.trim_start().is_empty() => line.push(c),
            (None, ' ' | '\t' | '\n') => has_pending_space = true,
            (None, _) => {
                match c {
                    '"' | '\'' => quote = Some(c),
                    '(' | '[' | '{' => depth += 1,
                    ')' | ']' | '}' => {
                        depth = depth.saturating_sub(1);
                        line.truncate(line.trim_end_matches(',').len());
                    }
                    _ => {}
                }
                line.extend(
                    (std::mem::take(&mut has_pending_space) && is_word(c) && line.ends_with(is_word))
                        .then_some(' '),
                );
                line.push(c);
            }
        }
    }
    statements.into_iter().chain([line]).filter(|line| !line.trim().is_empty()).collect()
}
