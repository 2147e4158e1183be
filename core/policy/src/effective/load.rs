//! Finds, reads and cross-validates the policy files.

use forestay_analyzer::Wildcard;
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::{Query, QueryError, World};

use super::{
    EffectivePolicy, PROJECT_FILE, PolicyScope, PolicySource, get_approval_marker_path,
    get_managed_policy_path,
};
use crate::file::{ParsedFile, PolicyError, PolicyFile, PolicyText};
use crate::names::{find_misspelled, sanitize_name};
use crate::rules::{BUILT_IN, is_in_family};
use crate::verdict::{Decision, GUARD_RULE_PREFIX};

const MAX_POLICY_BYTES: u64 = 1 << 20;

impl EffectivePolicy {
    /// Loads the user and managed policies, and the project policy of each of `directories`: the agent's working
    /// directories, primary first.
    pub fn load(context: &Context, directories: &[&AbsPath], world: &dyn World) -> Self {
        let mut roots: Vec<AbsPath> = Vec::new();
        for (index, directory) in directories
            .iter()
            .enumerate()
            .filter(|(index, directory)| !directories[..*index].contains(directory))
        {
            let root = world
                .find_repository_root(directory)
                .filter(|root| !context.home.is_within(root))
                .unwrap_or_else(|| directories[index].clone());
            roots.extend((!roots.contains(&root)).then_some(root));
        }
        let project = roots.first().unwrap_or(&context.cwd).clone();
        let mut files = vec![
            (PolicyScope::User, context.get_state_directory().join("policy.toml"), &project),
            (PolicyScope::Managed, get_managed_policy_path(context), &project),
        ];
        files
            .extend(roots.iter().map(|root| (PolicyScope::UnapprovedProject, root.join(PROJECT_FILE), root)));
        let queries: Vec<_> = files
            .iter()
            .map(|(_, path, _)| Query::Read { path: path.clone(), limit: MAX_POLICY_BYTES })
            .collect();
        let (mut policy, mut sources) = (
            Self {
                base_directories: Some(crate::rules::BaseDirectories {
                    home: context.home.clone(),
                    project: project.clone(),
                }),
                ..Self::default()
            },
            Vec::new(),
        );
        for ((mut scope, path, root), response) in files.into_iter().zip(world.execute_queries(&queries)) {
            let source = match response.into_bytes() {
                Err(QueryError::NotFound) => continue,
                Err(error) => Err(PolicyError {
                    file: path,
                    line: None,
                    message: format!("cannot read the file: {error}"),
                }),
                Ok(bytes) => {
                    if scope == PolicyScope::UnapprovedProject
                        && world.stat(&get_approval_marker_path(context, root, &bytes)).is_ok()
                    {
                        scope = PolicyScope::ApprovedProject;
                    }
                    PolicyText::decode(path, &bytes)
                }
            };
            match source.and_then(|source| Ok((source.parse()?, source))) {
                Ok((ParsedFile { file, warnings, bundle_error: bundle_fault }, source)) => {
                    let policy_source = PolicySource {
                        scope,
                        path: source.path.clone(),
                        file,
                        minimum_decisions: Vec::new(),
                    };
                    policy.merge_paths(&policy_source, &context.home, root);
                    policy.sources.push(policy_source);
                    policy.warnings.extend(warnings);
                    policy.bundle_error = policy.bundle_error.or(bundle_fault);
                    sources.push(source);
                }
                Err(error) => policy.errors.push(error),
            }
        }
        for (index, source) in sources.iter().enumerate() {
            policy.errors.extend(policy.check_rule_ids(&policy.sources[index].file, source).err());
            policy.resolve_unknown_ids(index, source);
        }
        policy.warnings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        policy.sources.sort_by_key(|source| source.scope);
        policy.merge_settings();
        policy
    }

    fn check_rule_ids(&self, file: &PolicyFile, source: &PolicyText) -> Result<(), PolicyError> {
        for (index, rule) in file.rule.iter().enumerate() {
            let id = &rule.get_ref().id;
            let mut earlier_rules =
                BUILT_IN.iter().chain(file.rule[..index].iter().map(|rule| rule.get_ref()));
            if id.starts_with(GUARD_RULE_PREFIX) || earlier_rules.any(|other| other.id == *id) {
                return Err(source.make_error(
                    rule.span().start,
                    format!(
                        "the rule id `{id}` is already in use; to change a rule's decision, use [decisions]"
                    ),
                ));
            }
        }
        for (key, decision) in &file.decisions {
            let (id, index) = (key.get_ref(), key.span().start);
            if id.starts_with(GUARD_RULE_PREFIX) && *decision != Decision::Deny && self.is_known_id(id) {
                return Err(source
                    .make_error(index, format!("`{id}` protects the guard itself, and cannot be loosened")));
            }
        }
        Ok(())
    }

    fn is_known_id(&self, pattern: &str) -> bool {
        let pattern = Wildcard::new(pattern);
        self.iter_rules().any(|rule| pattern.is_match(&rule.id))
    }

    /// An unknown id may name a rule of a newer version, so it is a warning. If it resembles a known id, ignoring it
    /// could drop a restriction, so it also tightens that rule.
    fn resolve_unknown_ids(&mut self, source_index: usize, source: &PolicyText) {
        let (mut warnings, mut minimum_decisions) = (Vec::new(), Vec::new());
        for (key, decision) in &self.sources[source_index].file.decisions {
            if self.is_known_id(key.get_ref()) {
                continue;
            }
            let name = key.get_ref().trim().to_lowercase();
            let known_ids = || self.iter_rules().map(|rule| &*rule.id);
            let mut similar_ids: Vec<_> = known_ids()
                .filter(|id| is_in_family(id, &name) || Wildcard::new(&name).is_match(id))
                .collect();
            if similar_ids.is_empty() {
                similar_ids.extend(find_misspelled(&name, known_ids()));
            }
            let consequence = match (similar_ids.first(), decision) {
                (None, _) => "it is ignored".to_owned(),
                (Some(id), Decision::Allow) => format!("did you mean `{}`? It is ignored", sanitize_name(id)),
                (Some(id), _) => {
                    format!("did you mean `{}`? It only tightens similar ids", sanitize_name(id))
                }
            };
            let message = format!("unknown rule `{}`; {consequence}", sanitize_name(key.get_ref()));
            warnings.push(source.make_error(key.span().start, message));
            minimum_decisions.extend(similar_ids.into_iter().map(|id| (id.to_owned(), *decision)));
        }
        self.warnings.extend(warnings);
        self.sources[source_index].minimum_decisions = minimum_decisions;
    }
}
