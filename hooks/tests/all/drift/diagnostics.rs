//! The codes and remedies of errors. A code never changes once it is released.

use forestay::render::overrides::format_override;
use forestay_base::diagnostic::Diagnostic;
use forestay_core::attestation::{SbomRequest, generate_sbom};
use forestay_core::overrides::{OverrideCommand, run_command};
use forestay_drift::{ApprovalPlan, ApprovalSelection};
use forestay_evidence::attestation::diff_sboms;
use forestay_hosts::Host::ClaudeCode;

use super::DriftFixture;

fn get_diagnostic<T>(result: Result<T, impl Into<Diagnostic>>) -> Diagnostic {
    result.err().expect("the call must fail").into()
}

#[test]
fn corrupt_baseline_has_one_diagnostic_in_every_command() {
    let mut fixture = DriftFixture::with_approved_files(ClaudeCode, &[("CLAUDE.md", "a")]);
    fixture.write_file("~/.forestay/keys/drift.key", "corrupt");
    let diagnostic = get_diagnostic(fixture.try_run_status());
    assert_eq!(diagnostic.code, "drift.corrupt-baseline");
    assert_eq!(
        diagnostic.to_string(),
        "the approved baseline cannot be trusted: /home/u/.forestay/keys/drift.key is corrupt. Nothing was compared. \
         Restore the file, or review everything again with `forestay approve --reset`"
    );
    assert_eq!(get_diagnostic(generate_sbom(SbomRequest::default(), &fixture.context, &fixture)), diagnostic);
    assert!(fixture.start_session().contains(&diagnostic.to_string()));
}

#[test]
fn invalid_arguments_have_specific_codes() {
    let fixture = DriftFixture::with_files(ClaudeCode, &[("CLAUDE.md", "a")]);
    let (context, options) = (&fixture.context, &fixture.get_options());
    let plan_approval =
        |selection| get_diagnostic(ApprovalPlan::from_selection(&selection, options, context, &fixture));
    let run_override = |command| get_diagnostic(run_command(&command, format_override, context, &fixture));
    let sbom_request = SbomRequest { run_url: Some("invalid".into()), ..SbomRequest::default() };
    for (diagnostic, expected_code, expected_help) in [
        (
            plan_approval(ApprovalSelection { items: vec!["typo".into()], ..Default::default() }),
            "drift.unknown-item",
            Some("`forestay show` lists them"),
        ),
        (
            plan_approval(ApprovalSelection { digest: Some("0".into()), ..Default::default() }),
            "drift.stale-digest",
            Some("run `forestay status` again"),
        ),
        (
            get_diagnostic(forestay_drift::check_lock_file(options, context, &fixture)),
            "drift.unusable-lock",
            Some("`forestay lock` writes it"),
        ),
        (
            run_override(OverrideCommand::Allow { id: "0".into() }),
            "override.unknown-call-id",
            Some("See `forestay log`"),
        ),
        (run_override(OverrideCommand::Skip { call_count: 11 }), "override.invalid-skip-count", None),
        (get_diagnostic(generate_sbom(sbom_request, context, &fixture)), "attestation.invalid-run-url", None),
        (
            get_diagnostic(diff_sboms([&fixture.resolve_path("CLAUDE.md"); 2], &fixture)),
            "evidence.unusable-sbom",
            None,
        ),
    ] {
        assert_eq!((diagnostic.code, diagnostic.help.as_deref()), (expected_code, expected_help));
    }
}
