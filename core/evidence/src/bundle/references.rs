//! Finds the bundles that a tool call refers to, from its effects and its input and output.

use std::collections::{BTreeMap, BTreeSet};

use forestay_analyzer::effect::{Action, EffectSummary};
use forestay_base::path::AbsPath;
use forestay_base::world::{FileType, World};

use super::mentions::{BundleNameMatcher, has_wildcard};
use super::usage::{BundleUsage, InvocationEffect};

/// The maximum number of directories against which a name in a call's output is resolved.
const MAX_BASE_DIRECTORIES: usize = 12;
/// The maximum number of file system lookups for one call's text.
const MAX_LOOKUPS: usize = 50_000;

pub struct BundleReferences<'n> {
    matcher: &'n BundleNameMatcher<'n>,
    home: &'n AbsPath,
    world: &'n dyn World,
    /// Some may not exist.
    pub bundles: BTreeMap<AbsPath, BundleUsage>,
    /// What the call has replaced or removed so far.
    invalidated_paths: BTreeSet<AbsPath>,
    directories: Vec<AbsPath>,
    /// Whether the call runs anything that could make a bundle.
    may_create_bundle: bool,
    lookup_count: usize,
}

impl<'n> BundleReferences<'n> {
    pub fn new(matcher: &'n BundleNameMatcher<'n>, home: &'n AbsPath, world: &'n dyn World) -> Self {
        let (bundles, invalidated_paths, directories) = Default::default();
        Self {
            matcher,
            home,
            world,
            bundles,
            invalidated_paths,
            directories,
            may_create_bundle: false,
            lookup_count: 0,
        }
    }

    /// Adds the references in the guard's `effects`, in order.
    pub fn add_effects(&mut self, effects: &[EffectSummary], cwd: &AbsPath) {
        let mut run: Option<&EffectSummary> = None;
        for effect in effects {
            // Many arguments have no effect of their own, so a program's arguments are scanned after its effects.
            if matches!(effect.action, Action::Run | Action::Call) {
                let previous = run.replace(effect);
                previous
                    .into_iter()
                    .for_each(|previous| self.add_arguments(previous, effect.span == previous.span, cwd));
                self.directories.extend(effect.directory.clone());
            } else if let Ok(path) = effect.subject.parse() {
                let invocation = run.filter(|run| run.span == effect.span && run.location == effect.location);
                self.add_path_effect(&path, effect, invocation.map(InvocationEffect));
            }
        }
        run.into_iter().for_each(|last| self.add_arguments(last, false, cwd));
    }

    fn add_path_effect(
        &mut self,
        path: &AbsPath,
        effect: &EffectSummary,
        invocation: Option<InvocationEffect>,
    ) {
        let is_bundle = |path: &AbsPath| self.matcher.settings.is_bundle_name(path.get_file_name());
        let is_removed = matches!(effect.action, Action::Delete | Action::Move);
        let implied_path = invocation.and_then(|run| run.get_implied_path(path));
        let mut paths: Vec<_> =
            [path].into_iter().chain(&implied_path).filter(|path| is_bundle(path)).cloned().collect();
        if has_wildcard(path.as_str()) {
            paths.extend(self.matcher.expand_glob(path, self.world));
        } else if !is_bundle(path) {
            self.invalidated_paths.extend(is_removed.then(|| path.clone()));
            self.directories.push(path.clone());
        }
        let is_read = matches!(effect.action, Action::Read | Action::Copy | Action::Send);
        let usage = match effect.action {
            _ if paths.is_empty() => return,
            // A script may have created the bundle that it reads, in a way that the analysis cannot see.
            _ if is_read && effect.location.is_some() => BundleUsage::PossiblyCreated,
            _ if is_read => invocation.map_or(BundleUsage::Consumed, |run| run.classify_usage(path)),
            Action::Write => BundleUsage::Written,
            _ => BundleUsage::Mentioned,
        };
        // `grep x *` does not target a bundle that the glob happens to match.
        let is_targeted =
            self.matcher.has_name_fragment(path.get_file_name()) || usage != BundleUsage::Consumed;
        for path in paths {
            if is_removed {
                self.invalidated_paths.insert(path.clone());
            }
            self.add_reference(path, if is_targeted { usage } else { BundleUsage::Mentioned });
        }
    }

    /// Adds the references in a program's arguments. A wrapper's arguments are attributed to the wrapped program.
    fn add_arguments(&mut self, run: &EffectSummary, is_wrapper: bool, cwd: &AbsPath) {
        self.may_create_bundle |= InvocationEffect(run).may_create_bundle();
        let directory = [run.directory.as_ref().unwrap_or(cwd).clone()];
        if matches!(InvocationEffect(run).get_program(), "ls" | "dir" | "tree") {
            // These programs print names relative to their operand. Spaces within an operand are indistinguishable from
            // separators.
            let operands: Vec<_> =
                run.subject.split(' ').skip(1).filter(|word| !word.starts_with('-')).collect();
            self.directories.extend(
                operands.iter().chain([&&*operands.join(" ")]).map(|operand| directory[0].join(operand)),
            );
        }
        let is_opaque = !is_wrapper && run.location.is_none();
        for path in self.resolve_mentions(&run.subject, &directory) {
            if !self.bundles.contains_key(&path) {
                let is_operand = is_opaque && InvocationEffect(run).may_open_bundle(&path, &directory[0]);
                let usage = if is_operand {
                    InvocationEffect(run).classify_usage(&path)
                } else {
                    BundleUsage::Mentioned
                };
                self.add_reference(path, usage);
            }
        }
    }

    fn add_reference(&mut self, path: AbsPath, usage: BundleUsage) {
        let is_invalidated =
            || path.iter_ancestors().any(|ancestor| self.invalidated_paths.contains(&ancestor));
        let usage = if usage == BundleUsage::Consumed && is_invalidated() {
            BundleUsage::PossiblyCreated
        } else {
            usage
        };
        self.invalidated_paths.extend((usage == BundleUsage::Written).then(|| path.clone()));
        self.bundles.entry(path).and_modify(|known| *known = usage.max(*known)).or_insert(usage);
    }

    /// Adds the references in a call's input or output, which may be relative to any directory that the call used.
    pub fn add_texts(&mut self, texts: &[&str], fallbacks: &[&AbsPath]) {
        let mut seen = BTreeSet::new();
        let involved = self.directories.iter().rev().filter(|directory| seen.insert(*directory));
        let directories = involved
            .take(8 * MAX_BASE_DIRECTORIES)
            .filter(|directory| self.has_file_type(directory, FileType::Directory))
            .take(MAX_BASE_DIRECTORIES);
        let directories: Vec<_> = directories.chain(fallbacks.iter().copied()).cloned().collect();
        for text in texts {
            for path in self.resolve_mentions(text, &directories) {
                self.add_reference(
                    path,
                    if self.may_create_bundle {
                        BundleUsage::PossiblyCreated
                    } else {
                        BundleUsage::Mentioned
                    },
                );
            }
        }
    }

    /// Returns the existing bundles that `text` mentions: for each mention, the longest candidate, in the first of
    /// `directories` that contains it.
    fn resolve_mentions(&mut self, text: &str, directories: &[AbsPath]) -> Vec<AbsPath> {
        let mut found = Vec::new();
        for mention in self.matcher.find_mentions(text).into_iter().collect::<BTreeSet<_>>() {
            let resolve_candidate = |candidate: &str, directory: &AbsPath| match candidate.strip_prefix("~/")
            {
                Some(rest) => self.home.join(rest),
                None => directory.join(candidate),
            };
            let candidates = mention.iter().flat_map(|candidate| {
                directories.iter().map(|directory| resolve_candidate(candidate, directory))
            });
            let mut attempt_count = 0;
            let mut candidates =
                candidates.take(MAX_LOOKUPS - self.lookup_count).inspect(|_| attempt_count += 1);
            found.extend(candidates.find(|path| self.has_file_type(path, FileType::File)));
            self.lookup_count += attempt_count;
        }
        found
    }

    fn has_file_type(&self, path: &AbsPath, kind: FileType) -> bool {
        self.world.stat(path).is_ok_and(|stat| stat.kind == kind)
    }
}
