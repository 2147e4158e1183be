//! Drift tests on an in-memory file system, which lets them write to `/etc` too.

mod config_sources;
mod diagnostics;
mod discovery;
mod ignored_changes;
mod package_scripts;
mod permissions;
mod plugin_updates;
mod reports;
mod scripts;
mod secrets;
mod sessions;
mod settings_semantics;
mod store;

use std::cell::RefCell;

use forestay::render::OutputFormat::{self, Text};
use forestay::render::drift as render;
use forestay_base::context::Context;
use forestay_base::outcome::Outcome;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, MemoryWorld, Query, QueryResponse, World};
use forestay_core::hook;
use forestay_drift::{self as drift, ApprovalPlan, ApprovalSelection, DriftOptions, Snapshot};
use forestay_hosts::Host;
use serde_json::{Value, json};

const PROJECT: &str = "/home/u/work/app";

#[derive(Clone)]
struct DriftFixture {
    host: Host,
    world: MemoryWorld,
    context: Context,
    session_count: u32,
    /// Every file that was opened.
    opened_paths: RefCell<Vec<String>>,
    /// Everything that was printed or stored.
    emitted_text: String,
}

impl World for DriftFixture {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        for query in queries {
            if let Query::Read { path, .. } = query {
                self.opened_paths.borrow_mut().push(path.to_string());
            }
        }
        self.world.execute_queries(queries)
    }
}

impl DriftFixture {
    fn new(host: Host) -> Self {
        let context = Context {
            entropy: [7; 32],
            ..Context::new_minimal("/home/u".parse().unwrap(), PROJECT.parse().unwrap())
        };
        let mut fixture = Self {
            host,
            world: MemoryWorld::default(),
            context,
            session_count: 0,
            opened_paths: RefCell::default(),
            emitted_text: String::new(),
        };
        fixture.write_file(".git/HEAD", "ref: refs/heads/main\n");
        fixture
    }

    fn with_files(host: Host, files: &[(&str, &str)]) -> Self {
        let mut fixture = Self::new(host);
        files.iter().for_each(|(path, text)| fixture.write_file(path, text));
        fixture
    }

    fn with_approved_files(host: Host, files: &[(&str, &str)]) -> Self {
        let mut fixture = Self::with_files(host, files);
        fixture.approve_items(&[]);
        fixture.assert_no_drift();
        fixture
    }

    /// Resolves `~/x` against the home directory, and a relative path against the project.
    fn resolve_path(&self, path: &str) -> AbsPath {
        path.strip_prefix("~/")
            .map_or_else(|| AbsPath::parse(PROJECT).unwrap().join(path), |rest| self.context.home.join(rest))
    }

    fn write_file(&mut self, path: &str, text: &str) {
        self.world.add_file(self.resolve_path(path).as_str(), text).unwrap();
    }

    fn create_symlink(&mut self, path: &str, target: &str) {
        self.world.add_symlink(self.resolve_path(path).as_str(), target).unwrap();
    }

    fn remove_file(&mut self, path: &str) {
        self.world.apply_operation(&FileOperation::Remove { path: self.resolve_path(path) }).unwrap();
    }

    fn get_options(&self) -> DriftOptions {
        DriftOptions { host: Some(self.host), ..DriftOptions::default() }
    }

    fn apply_outcome(&mut self, outcome: Outcome) -> Outcome {
        for write in &outcome.writes {
            if let FileOperation::Create { bytes, .. }
            | FileOperation::Replace { bytes, .. }
            | FileOperation::Append { bytes, .. } = &write.operation
            {
                self.emitted_text += &String::from_utf8_lossy(bytes);
            }
            assert!(
                self.world.apply_operation(&write.operation).is_ok() || write.on_failure.is_none(),
                "{write:?}"
            );
        }
        self.emitted_text += &(outcome.stdout.clone() + &outcome.stderr);
        outcome
    }

    fn plan_approval(&mut self, selection: &ApprovalSelection) -> ApprovalPlan {
        let approval =
            ApprovalPlan::from_selection(selection, &self.get_options(), &self.context, self).unwrap();
        self.apply_outcome(render::render_approval_preview(approval.build_preview(), Text));
        approval
    }

    fn approve_items(&mut self, items: &[&str]) -> String {
        let approval = self.plan_approval(&ApprovalSelection {
            items: items.iter().map(|item| item.to_string()).collect(),
            ..ApprovalSelection::default()
        });
        self.commit_approval(approval).stdout
    }

    fn commit_approval(&mut self, approval: ApprovalPlan) -> Outcome {
        self.apply_outcome(render::render_approval(
            approval.commit_approvals(&self.context, self).unwrap(),
            Text,
        ))
    }

    fn revoke_items(&mut self, items: &[String], all: bool) {
        let result = drift::revoke_approvals(items, all, &self.get_options(), &self.context, self).unwrap();
        self.apply_outcome(render::render_revocation(result, Text));
    }

    fn render_configuration(&self, format: OutputFormat) -> Outcome {
        render::render_configuration(
            drift::report_configuration(&self.get_options(), &self.context, self).unwrap(),
            format,
        )
    }

    fn render_status(
        &self,
        options: &DriftOptions,
        include_diff: bool,
        format: OutputFormat,
    ) -> Result<Outcome, drift::DriftError> {
        let result = drift::report_status(options, include_diff, &self.context, self)?;
        Ok(render::render_status(result, options.host, format))
    }

    fn try_run_status(&self) -> Result<Outcome, drift::DriftError> {
        self.render_status(&self.get_options(), true, Text)
    }

    fn run_status(&mut self) -> Outcome {
        self.apply_outcome(self.try_run_status().unwrap())
    }

    fn take_snapshot(&self) -> Snapshot {
        drift::fingerprint(self.host, None, &self.context, self)
    }

    fn list_locations(&self) -> Vec<String> {
        let mut locations: Vec<_> =
            self.take_snapshot().items.into_values().map(|item| item.location).collect();
        locations.sort();
        locations
    }

    fn send_event(&mut self, mut payload: Value) -> Value {
        self.context.entropy[0] = self.context.entropy[0].wrapping_add(1);
        payload["cwd"] = self.context.cwd.as_str().into();
        let outcome = hook::handle_event(self.host, payload.to_string().as_bytes(), &self.context, self);
        serde_json::from_str(&self.apply_outcome(outcome).stdout).unwrap()
    }

    fn resume_session(&mut self) -> Value {
        let name = if self.host == Host::Cursor { "sessionStart" } else { "SessionStart" };
        self.send_event(json!({"hook_event_name": name, "session_id": self.session_count.to_string()}))
    }

    /// Starts a new session and returns the banner shown to the user.
    fn start_session(&mut self) -> String {
        self.session_count += 1;
        get_user_message(&self.resume_session())
    }

    #[track_caller]
    fn assert_no_drift(&mut self) {
        assert_eq!(self.start_session(), "");
        let status = self.run_status();
        assert_eq!(status.exit_code, 0, "{}", status.stdout);
    }

    #[track_caller]
    fn assert_reported(&mut self, expected: &str) {
        let status = self.run_status();
        assert!(
            status.exit_code == 1 && status.stdout.contains(expected),
            "no {expected:?} in:\n{}",
            status.stdout
        );
    }

    #[track_caller]
    fn assert_banner_contains(&mut self, expected: &str) {
        self.assert_reported(expected);
        let banner = self.start_session();
        assert!(banner.contains(expected), "no {expected:?} in the banner:\n{banner}");
    }

    #[track_caller]
    fn assert_routine(&mut self, expected: &str) {
        self.assert_reported(expected);
        self.assert_reported("(routine)");
        assert_eq!(self.start_session(), "", "{expected}");
    }
}

fn get_user_message(response: &Value) -> String {
    response
        .get("systemMessage")
        .or(response.get("user_message"))
        .map_or("", |text| text.as_str().unwrap())
        .to_owned()
}
