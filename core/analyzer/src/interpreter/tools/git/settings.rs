//! The git settings that change what a subcommand does: aliases, helper programs and implied options.

use std::collections::BTreeSet;

use forestay_base::collections::InsertAll;
use forestay_base::git::Repository;
use forestay_base::git::config::{GitSetting, normalize_key, read_settings};
use forestay_base::path::AbsPath;
use forestay_base::word_list::contains_word;

use crate::args::ParsedArgs;
use crate::args::pattern::matches_alternatives;
use crate::interpreter::analyzer::{Analyzer, ExecutionTarget};
use crate::interpreter::tools::Invocation;
use crate::value::literal::escape_literal;
use crate::value::{AbstractText, UNKNOWN_TEXT};

/// Common subcommands that no stored setting makes destructive. An alias cannot replace one.
const UNAFFECTED_SUBCOMMANDS: &str = "add apply blame branch checkout cherry-pick clone commit config describe diff \
    fetch grep init log ls-files merge mv pull rebase reflog remote reset restore rev-list rev-parse revert rm show \
    stash status switch tag worktree";

/// Keys whose value git runs as a shell command.
const COMMAND_KEYS: &str = "core.pager|core.editor|core.sshcommand|core.fsmonitor|core.askpass|core.gitproxy|pager.*|\
    sequence.editor|diff.external|diff.*.command|diff.*.textconv|filter.*.clean|filter.*.smudge|filter.*.process|\
    merge.*.driver|*tool.*.cmd|gpg*.program|credential*.helper|remote.*pack";

/// Git settings, in ascending precedence.
pub struct GitSettings {
    entries: Vec<GitSetting>,
    /// The number of leading `entries` that come from files. The rest come from the command.
    stored_count: usize,
}

impl GitSettings {
    /// `invocation` is git's own, before the subcommand.
    pub fn load(
        analyzer: &Analyzer<'_>,
        invocation: &Invocation<'_>,
        cwd: &AbsPath,
        subcommand: &str,
    ) -> Self {
        let mut entries = Vec::new();
        if forestay_base::IS_FULL_BUILD
            && analyzer.get_scope().execution_target == ExecutionTarget::Local
            && !contains_word(UNAFFECTED_SUBCOMMANDS, subcommand)
        {
            let repository = Repository::discover(cwd, analyzer.get_context().world);
            entries = read_settings(
                repository.as_ref(),
                analyzer.get_context().runtime_context,
                analyzer.get_context().world,
            );
            entries.iter_mut().for_each(|(_, value)| *value = escape_literal(value).into_owned());
        }
        let stored_count = entries.len();
        entries.extend(analyzer.written_git_settings.iter().cloned());
        let get_variable =
            |name: &str| invocation.process.variables.get(name).map(|variable| variable.values.concat());
        let mut add = |key: &str, value: Option<String>| {
            entries.push((normalize_key(key), value.unwrap_or_else(|| UNKNOWN_TEXT.to_string())))
        };
        for index in 0.. {
            let Some(key) = get_variable(&format!("GIT_CONFIG_KEY_{index}")) else { break };
            add(&key, get_variable(&format!("GIT_CONFIG_VALUE_{index}")));
        }
        let parameters =
            get_variable("GIT_CONFIG_PARAMETERS").and_then(|text| shlex::split(&text)).unwrap_or_default();
        for setting in parameters.iter().map(String::as_str).chain(invocation.args.get_values("-c")) {
            let (key, value) = setting.split_once('=').unwrap_or((setting, "true"));
            add(key, Some(value.to_owned()));
        }
        for (key, variable) in
            invocation.args.get_values("--config-env").filter_map(|setting| setting.rsplit_once('='))
        {
            add(key, get_variable(variable));
        }
        Self { entries, stored_count }
    }

    fn list_values(&self, pattern: &str) -> impl Iterator<Item = &str> {
        self.entries
            .iter()
            .filter(move |(key, _)| matches_alternatives(pattern, key))
            .map(|(_, value)| value.as_str())
    }

    /// Returns true if the setting is, or may be, `expected`.
    fn may_equal(&self, key: &str, expected: bool) -> bool {
        self.list_values(key).last().is_some_and(|value| {
            !value.is_literal() || matches_alternatives("false|no|off|0|", value) != expected
        })
    }

    /// Returns the alias's definition, and whether it was stored before this command.
    pub fn find_alias(&self, name: &str) -> Option<(&str, bool)> {
        let key = normalize_key(&format!("alias.{name}"));
        let index = self.entries.iter().rposition(|entry| entry.0 == key)?;
        (!contains_word(UNAFFECTED_SUBCOMMANDS, name))
            .then(|| (self.entries[index].1.as_str(), index < self.stored_count))
    }

    /// Returns the helper commands that this command sets. Stored ones are the user's own.
    pub fn list_helper_commands(&self) -> impl Iterator<Item = &str> {
        let entries = self.entries[self.stored_count..]
            .iter()
            .filter(|(key, _)| matches_alternatives(COMMAND_KEYS, key));
        entries.map(|(_, value)| value.trim_start_matches('!')).filter(|value| !value.is_fully_unknown())
    }

    /// Returns the arguments that have the same effect as the settings.
    pub fn list_implied_arguments(&self, subcommand: &str, args: &ParsedArgs<'_>) -> Vec<String> {
        let mut implied = Vec::new();
        match subcommand {
            "clean" if self.may_equal("clean.requireforce", false) => implied.push("--force".to_owned()),
            "gc" | "maintenance" => {
                let overridden =
                    |key: &&str| *key == "gc.pruneexpire" && args.has_option("--prune|--no-prune");
                let keys = ["gc.pruneexpire", "gc*.reflogexpire", "gc*.reflogexpireunreachable"].into_iter();
                let dates =
                    keys.filter(|key| !overridden(key)).filter_map(|key| self.list_values(key).last());
                implied.extend(dates.map(|date| format!("--prune={date}")));
            }
            "push" => {
                let operands = args.get_operand_texts();
                let default_remotes = self.list_values("remote.pushdefault|branch.*remote").chain(["origin"]);
                let named_remote = operands.first().copied().or(args.get_value("--repo"));
                let remotes: BTreeSet<_> =
                    default_remotes.filter(|_| named_remote.is_none()).chain(named_remote).insert_all();
                for remote in remotes {
                    if self.may_equal(&format!("remote.{remote}.mirror"), true) {
                        implied.push("--mirror".to_owned());
                    }
                    if operands.len() < 2 {
                        implied.extend(self.list_values(&format!("remote.{remote}.push")).map(str::to_owned));
                    }
                }
            }
            _ => {}
        }
        implied
    }
}

/// Records the setting that `git config` writes, for later git commands in this request.
pub fn record_written_setting(analyzer: &mut Analyzer<'_>, args: &ParsedArgs<'_>) {
    if let [key, value] | ["set", key, value] = args.get_operand_texts()[..]
        && !args.has_option("--get*|--unset*")
    {
        analyzer.written_git_settings.push((normalize_key(key), value.to_owned()));
    }
}

/// Returns true if `date` keeps unreachable objects for at least git's default of two weeks.
pub fn is_safe_expiry(date: &str) -> bool {
    let words: Vec<_> = date.split(['.', ' ', '_']).collect();
    let [count, unit, ..] = words[..] else { return matches!(date, "never" | "false") };
    let units = [("day", 1), ("week", 7), ("month", 30), ("year", 365)];
    let unit_days = units.into_iter().find(|(name, _)| unit.starts_with(name)).map_or(0, |(_, days)| days);
    count.parse::<u32>().is_ok_and(|count| count.saturating_mul(unit_days) >= 14)
}
