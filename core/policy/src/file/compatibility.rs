//! Reduces a policy written for a newer version to what this version understands, with a warning for each change.
//!
//! An unknown value becomes the strictest known one, and an unknown condition is assumed to hold. A misspelled or
//! misplaced name is an error, because ignoring it would drop a restriction that this version can enforce.

use forestay_analyzer::effect::{Action, Target};
use std::fmt::{self, Display};
use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue};

use super::{DriftSettings, Paths, PolicyError, PolicyFile, PolicyText, Profile};
use crate::names::{find_misspelled, list_names, sanitize_name};
use crate::rules::{Input, Rule, When};
use crate::verdict::{Decision, Level};
use crate::{bundle, model_review};

/// TOML assigns a key to the preceding table header, so these are easy to put in the wrong table.
const KEY_LOCATIONS: [(&str, &str); 5] = [
    ("profile", "above the first table"),
    ("protected", "under [paths]"),
    ("secret", "under [paths]"),
    ("disposable", "under [paths]"),
    ("hold", "under [drift]"),
];
const IGNORED: &str = "it is ignored";
const CONDITION_PREFIX: &str = "rule.when.";

pub struct Downgrader<'s> {
    source: &'s PolicyText,
    pub warnings: Vec<PolicyError>,
    /// An unknown key under `[bundle]`, which might forbid any bundle.
    pub bundle_error: Option<PolicyError>,
}

fn get_table<'t, 'i>(parent: &'t mut DeTable<'i>, key: &str) -> Option<&'t mut DeTable<'i>> {
    match parent.get_mut(key)?.get_mut() {
        DeValue::Table(table) => Some(table),
        _ => None,
    }
}

fn is_empty_array(value: &Spanned<DeValue>) -> bool {
    value.get_ref().as_array().is_some_and(|items| items.is_empty())
}

impl<'s> Downgrader<'s> {
    pub fn new(source: &'s PolicyText) -> Self {
        Self { source, warnings: Vec::new(), bundle_error: None }
    }

    /// Values of the wrong type are left for deserialization to reject.
    pub fn downgrade_file(&mut self, root: &mut DeTable) -> Result<(), PolicyError> {
        self.remove_unknown_keys(root, "", list_names::<PolicyFile>(), &IGNORED)?;
        self.replace_unknown_value(root.get_mut("profile"), "profile", list_names::<Profile>(), "strict")?;
        for (key, value) in get_table(root, "decisions").into_iter().flatten() {
            self.check_location(key)?;
            self.replace_unknown_value(Some(value), key.get_ref(), list_names::<Decision>(), "deny")?;
        }
        if let Some(table) = get_table(root, "paths") {
            self.remove_unknown_keys(table, "paths.", list_names::<Paths>(), &IGNORED)?;
        }
        if let Some(table) = get_table(root, "drift") {
            self.remove_unknown_keys(table, "drift.", list_names::<DriftSettings>(), &IGNORED)?;
        }
        if let Some(table) = get_table(root, "second_opinion") {
            self.remove_unknown_keys(
                table,
                "second_opinion.",
                list_names::<model_review::ModelReviewSettings>(),
                &IGNORED,
            )?;
            let known_values = list_names::<model_review::Cli>();
            self.replace_unknown_value(
                table.get_mut("cli"),
                "second_opinion.cli",
                known_values,
                "unsupported",
            )?;
        }
        if let Some(table) = get_table(root, "bundle") {
            let warning_count = self.warnings.len();
            self.remove_unknown_keys(
                table,
                "bundle.",
                list_names::<bundle::BundleSettings>(),
                &"no bundle is accepted",
            )?;
            self.bundle_error = self.warnings.get(warning_count).cloned();
            self.retain_items(table.get_mut("allow"), |this, item| {
                this.check_value(item, "bundle.allow", list_names::<bundle::BundleDecision>(), &IGNORED)
            })?;
        }
        self.retain_items(root.get_mut("rule"), Self::downgrade_rule)
    }

    /// Returns whether the rule still has a condition.
    fn downgrade_rule(&mut self, value: &mut Spanned<DeValue>) -> Result<bool, PolicyError> {
        let offset = value.span().start;
        let DeValue::Table(rule) = value.get_mut() else { return Ok(true) };
        self.remove_unknown_keys(rule, "rule.", list_names::<Rule>(), &IGNORED)?;
        self.replace_unknown_value(rule.get_mut("level"), "rule.level", list_names::<Level>(), "critical")?;
        for key in ["match", "not_match"] {
            self.retain_items(rule.get_mut(key), |this, example| match example.get_mut() {
                DeValue::Table(table) if !table.is_empty() => {
                    this.remove_unknown_keys(
                        table,
                        &format!("rule.{key}."),
                        list_names::<Input>(),
                        &IGNORED,
                    )?;
                    Ok(!table.is_empty())
                }
                _ => Ok(true),
            })?;
        }
        let raw_id = rule.get("id").and_then(|id| id.get_ref().as_str()).unwrap_or_default().to_owned();
        // Formatted only for a warning, because this runs for each rule before each tool call.
        let id = fmt::from_fn(|formatter| formatter.write_str(&sanitize_name(&raw_id)));
        let Some(when) = get_table(rule, "when").filter(|when| !when.is_empty()) else { return Ok(true) };
        let consequence = format_args!("the rule `{id}` is evaluated without it");
        self.remove_unknown_keys(when, CONDITION_PREFIX, list_names::<When>(), &consequence)?;
        for (key, known_values) in [("effect", list_names::<Action>()), ("target", list_names::<Target>())] {
            let Some(condition) = when.get_mut(key).filter(|condition| !is_empty_array(condition)) else {
                continue;
            };
            let full_key = format!("{CONDITION_PREFIX}{key}");
            let is_known = self.check_value(condition, &full_key, known_values, &consequence)?;
            self.retain_items(Some(condition), |this, item| {
                this.check_value(item, &full_key, known_values, &consequence)
            })?;
            if !is_known || is_empty_array(condition) {
                when.remove(key);
            }
        }
        if when.is_empty() {
            let message =
                format!("the rule `{id}` has no condition that this version knows; it is not applied");
            self.warnings.push(self.source.make_error(offset, message));
        }
        Ok(!when.is_empty())
    }

    fn remove_unknown_keys(
        &mut self,
        table: &mut DeTable,
        prefix: &str,
        known_keys: &[&str],
        consequence: &dyn Display,
    ) -> Result<(), PolicyError> {
        let warning_count = self.warnings.len();
        for (key, value) in table.iter().filter(|(key, _)| !known_keys.contains(&key.get_ref().as_ref())) {
            let (name, offset, is_table) = (key.get_ref(), key.span().start, value.get_ref().is_table());
            self.check_spelling("key", name, offset, known_keys)?;
            if !is_table && prefix != CONDITION_PREFIX {
                self.check_location(key)?;
            }
            let kind = if is_table { "table" } else { "key" };
            let message = format!("unknown {kind} `{prefix}{}`; {consequence}", sanitize_name(name));
            self.warnings.push(self.source.make_error(offset, message));
        }
        if self.warnings.len() > warning_count {
            *table = std::mem::take(table)
                .into_iter()
                .filter(|(key, _)| known_keys.contains(&key.get_ref().as_ref()))
                .collect();
        }
        Ok(())
    }

    fn replace_unknown_value(
        &mut self,
        value: Option<&mut Spanned<DeValue>>,
        key: &str,
        known_values: &[&str],
        replacement: &'static str,
    ) -> Result<(), PolicyError> {
        if let Some(value) = value
            && !self.check_value(
                value,
                key,
                known_values,
                &format_args!("it is treated as `{replacement}`"),
            )?
        {
            *value.get_mut() = DeValue::String(replacement.into());
        }
        Ok(())
    }

    /// Returns false, and adds a warning, if `value` is a string that is not in `known_values`.
    fn check_value(
        &mut self,
        value: &Spanned<DeValue>,
        key: &str,
        known_values: &[&str],
        consequence: &dyn Display,
    ) -> Result<bool, PolicyError> {
        let Some(name) = value.get_ref().as_str().filter(|name| !known_values.contains(name)) else {
            return Ok(true);
        };
        self.check_spelling("value", name, value.span().start, known_values)?;
        let message =
            format!("unknown value `{}` for `{}`; {consequence}", sanitize_name(name), sanitize_name(key));
        self.warnings.push(self.source.make_error(value.span().start, message));
        Ok(false)
    }

    fn retain_items<'i>(
        &mut self,
        value: Option<&mut Spanned<DeValue<'i>>>,
        mut should_retain: impl FnMut(&mut Self, &mut Spanned<DeValue<'i>>) -> Result<bool, PolicyError>,
    ) -> Result<(), PolicyError> {
        let Some(DeValue::Array(items)) = value.map(Spanned::get_mut) else { return Ok(()) };
        for mut item in std::mem::replace(items, DeArray::new()) {
            if should_retain(self, &mut item)? {
                items.push(item);
            }
        }
        Ok(())
    }

    fn check_spelling(
        &self,
        kind: &str,
        name: &str,
        offset: usize,
        known_names: &[&str],
    ) -> Result<(), PolicyError> {
        find_misspelled(name, known_names.iter().copied()).map_or(Ok(()), |known_name| {
            Err(self
                .source
                .make_error(offset, format!("unknown {kind} `{name}`; did you mean `{known_name}`?")))
        })
    }

    fn check_location(&self, key: &Spanned<toml::de::DeString>) -> Result<(), PolicyError> {
        KEY_LOCATIONS.iter().find(|(name, _)| name == key.get_ref()).map_or(Ok(()), |(name, location)| {
            Err(self.source.make_error(key.span().start, format!("the key `{name}` belongs {location}")))
        })
    }
}
