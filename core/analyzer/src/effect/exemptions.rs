//! The one pass that drops or downgrades effects. The interpreter only appends them, each with the circumstances in
//! which it was recorded.

use super::{Action, Effect, Target};

/// A circumstance that makes some effects harmless.
#[derive(Debug, Clone, Copy)]
pub enum Exemption {
    /// `export $(cat .env | xargs)` loads a secret without printing it.
    EnvironmentLoad,
    /// `touch` and `mkdir` change no content.
    EmptyFile,
    /// `chmod` grants nothing to other users.
    PrivateMode,
    /// `git rm` keeps a copy of what it removes.
    TrackedRemoval,
    /// The repository is a temporary clone.
    TemporaryRepository,
    /// The database is temporary, or the project's own seed or test script empties it.
    TemporaryDatabase,
    /// A test script removes the containers that it started.
    TestTeardown,
    /// The host reports all input to a running shell, or no agent can type into it.
    VisibleStdin,
    /// The command is analyzed a second time, in the directory that a failed `cd` leaves.
    FallbackDirectory,
    /// The language of the text is a guess, so a syntax error only refutes the guess.
    GuessedLanguage,
    /// The scanner of inline code could not compute an argument.
    UnknownArgument,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ExemptionSet(u16);

impl ExemptionSet {
    pub fn with_exemption(self, exemption: Exemption, is_enabled: bool) -> Self {
        Self(self.0 | u16::from(is_enabled) << exemption as u16)
    }

    fn contains(self, exemption: Exemption) -> bool {
        self.0 >> exemption as u16 & 1 == 1
    }
}

impl Effect {
    /// Returns [`Target::Opaque`] if the effect is unproven and must not block the call, or else its own target.
    pub(crate) fn get_effective_target(&self) -> Target {
        let has_unknown_argument = self.exemptions.contains(Exemption::UnknownArgument);
        match self.target {
            Target::Unresolved | Target::Unseen | Target::LikelySecret
                if self.provenance.in_existing_script =>
            {
                Target::Opaque
            }
            Target::Unresolved | Target::Unseen | Target::Unchecked if has_unknown_argument => Target::Opaque,
            target => target,
        }
    }

    fn is_exempt(&self) -> bool {
        let (action, target) = (self.action, self.target);
        let has = |exemption| self.exemptions.contains(exemption);
        let reads_env_file = || {
            action == Action::Read
                && matches!(target, Target::Secret | Target::LikelySecret)
                && self
                    .resource
                    .to_subject()
                    .rsplit(['/', '\\'])
                    .next()
                    .is_some_and(|name| name.contains(".env"))
        };
        let discards_local_work =
            action == Action::Discard && !matches!(target, Target::RemoteHistory | Target::RemoteRef);
        (has(Exemption::EnvironmentLoad) && reads_env_file())
            || (has(Exemption::EmptyFile) && !matches!(target, Target::Guard | Target::Ordinary))
            || (has(Exemption::PrivateMode) && target == Target::Secret)
            || (has(Exemption::TrackedRemoval)
                && !matches!(target, Target::Guard | Target::Hooks | Target::Protected))
            || (has(Exemption::TemporaryRepository) && discards_local_work)
            || (has(Exemption::TemporaryDatabase) && target == Target::Database)
            || (has(Exemption::TestTeardown) && target == Target::ContainerData)
            || (has(Exemption::VisibleStdin) && target == Target::BareShell)
            || (has(Exemption::FallbackDirectory) && !self.provenance.after_failed_cd)
            || (has(Exemption::GuessedLanguage) && target == Target::Unchecked)
    }
}

pub fn apply_exemptions(mut effects: Vec<Effect>) -> Vec<Effect> {
    effects.retain_mut(|effect| {
        effect.target = effect.get_effective_target();
        !effect.is_exempt()
    });
    effects
}
