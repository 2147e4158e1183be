//! The drift notice, shown once per session and state.

use std::collections::BTreeSet;

use forestay_base::context::Context;
use forestay_base::outcome::{Outcome, Write};
use forestay_base::text::{format_count, truncate_and_escape};
use forestay_base::world::World;
use forestay_drift::own_plugin::PluginInstall;
use forestay_drift::{Change, DriftState, import, is_new_project};
use forestay_hosts::{Event, HookResponse};

use super::drift_state_files::DriftStateFile;

/// The number of changes that a banner lists.
const MAX_LISTED_CHANGES: usize = 5;

#[derive(Default, Clone)]
pub struct DriftBanner {
    /// A notice for both the model and the user.
    notice: Option<String>,
    user_lines: Vec<String>,
    /// The equivalent of `user_lines` for the model, without any file content.
    model_lines: Vec<String>,
    pub writes: Vec<Write>,
}

impl DriftBanner {
    pub fn with_notice(notice: Option<String>) -> Self {
        Self { notice, ..Self::default() }
    }

    pub fn prepend_line(&mut self, line: String) {
        self.user_lines.insert(0, line.clone());
        self.model_lines.insert(0, line);
    }

    /// Adds the writes that approve the installation of Forestay's plugin. If they fail, the next event detects it
    /// again.
    pub fn approve_plugin_install(&mut self, plugin_install: Option<PluginInstall>, event: &Event) {
        let Some(PluginInstall { notice, commit }) = plugin_install else { return };
        let on_failure = Self { writes: Vec::new(), ..self.clone() }.into_outcome(event);
        self.writes.extend(commit.into_writes(&on_failure));
        notice.into_iter().for_each(|notice| self.prepend_line(notice));
    }

    /// Adds the changes, unless all were already reported in this session.
    pub fn add_unreported_changes(
        &mut self,
        drift_state: &DriftState,
        event: &Event,
        context: &Context,
        world: &dyn World,
    ) {
        if drift_state.list_reportable_changes().next().is_none() {
            return;
        }
        let state_file = DriftStateFile::open_reported_changes(event, context);
        let reported: BTreeSet<_> =
            state_file.iter().flat_map(|state_file| state_file.read_lines(world)).collect();
        let fingerprinted = drift_state
            .list_reportable_changes()
            .map(|change| (change, drift_state.compute_change_fingerprint(change)));
        let (unreported, already_reported): (Vec<_>, Vec<_>) =
            fingerprinted.partition(|(_, fingerprint)| !reported.contains(fingerprint));
        if unreported.is_empty() {
            return;
        }
        self.add_change_list(
            drift_state,
            &unreported.iter().chain(&already_reported).map(|(change, _)| *change).collect::<Vec<_>>(),
            world,
        );
        if reported.is_empty() {
            self.writes.extend(DriftStateFile::remove_expired(context, world));
        }
        self.writes.extend(state_file.map(|state_file| {
            state_file.append_lines(unreported.iter().map(|(_, fingerprint)| fingerprint), world)
        }));
    }

    fn add_change_list(&mut self, drift_state: &DriftState, changes: &[&Change], world: &dyn World) {
        let headline = match is_new_project(drift_state, changes.iter().copied()) {
            true => "Forestay: this project's agent setup is not approved yet".to_owned(),
            false => {
                format!("Forestay: {} since you approved this agent", format_count(changes.len(), "change"))
            }
        };
        self.user_lines.push(format!("{headline}:"));
        for change in changes.iter().take(MAX_LISTED_CHANGES) {
            let note = change
                .notes
                .first()
                .map(|note| format!(" [{}]", truncate_and_escape(note, 120)))
                .unwrap_or_default();
            self.user_lines.push(format!("  - {}{note}", truncate_and_escape(&change.summary, 160)));
        }
        self.user_lines.extend(
            (changes.len() > MAX_LISTED_CHANGES)
                .then(|| format!("  - and {} more", changes.len() - MAX_LISTED_CHANGES)),
        );
        self.user_lines.push("Review with `forestay status`, then `forestay approve`.".to_owned());
        if !import::find_importable_approvals(drift_state, false, world).is_empty() {
            self.user_lines
                .push("`forestay approve --import` imports what affirm or AgenTrust approved.".to_owned());
        }
        self.model_lines.push(format!(
            "{headline}: {}. The user can review this with `forestay status`.",
            format_item_names(changes)
        ));
    }

    /// Claude Code does not display responses to `ConfigChange` and `InstructionsLoaded`, so the lines are queued for
    /// an event whose response it displays.
    pub fn queue_notice(&mut self, event: &Event, context: &Context, world: &dyn World) {
        let state_file =
            DriftStateFile::open_queued_notices(event, context).filter(|_| !self.user_lines.is_empty());
        self.writes.extend(state_file.map(|state_file| state_file.append_lines(&self.user_lines, world)));
    }

    pub fn dequeue_notices(&mut self, event: &Event, context: &Context, world: &dyn World) {
        let Some(state_file) = DriftStateFile::open_queued_notices(event, context)
            .filter(|_| event.host.get_spec().capabilities.needs_notice_queue)
        else {
            return;
        };
        let lines = state_file.read_lines(world);
        self.writes.extend((!lines.is_empty()).then(|| state_file.into_remove_write()));
        self.user_lines.extend(lines);
    }

    pub fn into_outcome(self, event: &Event) -> Outcome {
        let relayed = (!event.host.get_spec().capabilities.displays_user_messages
            && !self.model_lines.is_empty())
        .then(|| format!("Tell the user this, and do nothing else about it. {}", self.model_lines.join(" ")));
        let join_lines = |lines: Vec<String>| Some(lines.join("\n")).filter(|text| !text.is_empty());
        let user_message = join_lines(self.notice.iter().cloned().chain(self.user_lines).collect());
        let model_message = join_lines(self.notice.into_iter().chain(relayed).collect());
        Outcome {
            writes: self.writes,
            ..HookResponse::Notify { user_message, model_message }.to_outcome(event)
        }
    }
}

/// Lists the changed items without any file content. Each name is truncated and restricted to path characters, because
/// it is untrusted text that reaches the model.
pub fn format_item_names(changes: &[&Change]) -> String {
    let mut seen = BTreeSet::new();
    let items: Vec<_> = changes.iter().copied().filter(|change| seen.insert(&change.item)).collect();
    let format_name = |change: &Change| {
        let sanitize_char = |c: char| if c.is_ascii_alphanumeric() || "./~_-@".contains(c) { c } else { '?' };
        let tail = change.name.chars().skip(change.name.chars().count().saturating_sub(48));
        format!("{} `{}`", change.kind.get_id_and_title().1, tail.map(sanitize_char).collect::<String>())
    };
    let omitted_count = items.len().saturating_sub(MAX_LISTED_CHANGES);
    let suffix = if omitted_count > 0 { format!(" and {omitted_count} more") } else { String::new() };
    items.into_iter().take(MAX_LISTED_CHANGES).map(format_name).collect::<Vec<_>>().join(", ") + &suffix
}
