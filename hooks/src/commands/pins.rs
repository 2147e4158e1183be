//! Verifier settings. Flags override the environment, which overrides the policy.

use anyhow::Context as _;
use forestay_base::context::Context;
use forestay_base::keys::PublicKey;
use forestay_evidence::bundle;
use forestay_evidence::signing::identity::MAX_KEY_FILE_BYTES;
use forestay_policy::bundle::{BundleDecision, BundleSettings};
use forestay_policy::effective::EffectivePolicy;

use crate::system::NATIVE_WORLD;

const MAX_POLICY_BYTES: u64 = 8 << 20;

#[derive(clap::Args)]
#[command(next_help_heading = "What to accept (each but --allow can be repeated)")]
pub struct PinArgs {
    /// The decisions that pass, separated by commas: supported, contradicted, not_established [default: supported]
    #[arg(long, value_name = "LIST")]
    allow: Option<String>,
    /// Accept only this claim type
    #[arg(long, value_name = "TYPE")]
    claim_type: Option<Vec<String>>,
    /// Accept only this policy: its SHA-256, or its file
    #[arg(long, value_name = "POLICY")]
    policy: Option<Vec<String>>,
    /// Accept only this case
    #[arg(long, value_name = "ID")]
    case_id: Option<Vec<String>>,
    /// Accept only this producer's signature: a public key in hex, or a file that contains one
    #[arg(long, value_name = "KEY")]
    key: Option<Vec<String>>,
}

/// Returns the policy's settings overridden by the environment, which the user controls in a terminal.
pub fn load_default_settings(context: &Context) -> anyhow::Result<BundleSettings> {
    let policy = EffectivePolicy::load(context, &[&context.cwd], NATIVE_WORLD);
    if let Some(error) = policy.get_bundle_error() {
        anyhow::bail!("the policy cannot be used: {error}");
    }
    Ok(policy.bundle.clone().override_with(BundleSettings::from_environment(context)))
}

impl PinArgs {
    pub fn resolve_settings(&self, context: &Context) -> anyhow::Result<BundleSettings> {
        let flags = BundleSettings {
            allow: match &self.allow {
                Some(list) => Some(BundleDecision::parse_list(list, "--allow")?),
                None => BundleSettings::parse_allow_variable(context)?,
            },
            claim_types: self.claim_type.clone(),
            policies: parse_each(&self.policy, |policy| parse_policy_digest(policy, context))?,
            case_ids: self.case_id.clone(),
            keys: parse_each(&self.key, |key| parse_public_key(key, context))?,
            ..BundleSettings::default()
        };
        Ok(load_default_settings(context)?.override_with(flags))
    }

    pub fn has_keys(&self) -> bool {
        self.key.is_some()
    }

    /// False if a bundle-only pin is set: a record must never pass where a bundle is expected.
    pub fn accepts_records(&self) -> bool {
        self.claim_type.is_none() && self.policy.is_none() && self.case_id.is_none()
    }
}

fn parse_each<T>(
    arguments: &Option<Vec<String>>,
    parse: impl Fn(&str) -> anyhow::Result<T>,
) -> anyhow::Result<Option<Vec<T>>> {
    arguments.as_ref().map(|values| values.iter().map(|value| parse(value)).collect()).transpose()
}

fn parse_policy_digest(argument: &str, context: &Context) -> anyhow::Result<String> {
    if hex::decode(forestay_policy::bundle::normalize_digest(argument)).is_ok_and(|digest| digest.len() == 32)
    {
        return Ok(argument.into());
    }
    let file = NATIVE_WORLD.read_file(&context.cwd.join(argument), MAX_POLICY_BYTES);
    bundle::compute_policy_digest(&file.context("--policy is neither a SHA-256 nor a file that can be read")?)
        .map_err(|error| anyhow::anyhow!("cannot use the policy in {argument}: {}", error.cause))
}

fn parse_public_key(argument: &str, context: &Context) -> anyhow::Result<PublicKey> {
    argument.parse().or_else(|_| {
        let file = NATIVE_WORLD.read_file(&context.cwd.join(argument), MAX_KEY_FILE_BYTES);
        PublicKey::from_file(&file.context("--key is neither 64 hex digits nor a file that can be read")?)
            .with_context(|| format!("cannot use the key in {argument}"))
    })
}
