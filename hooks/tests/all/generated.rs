//! Files that are generated from the code. `UPDATE_EXPECT=1 cargo test generated` rewrites them.

use expect_test::expect_file;
use forestay::render::rule_reference::generate_reference;
use forestay_evidence::attestation;
use forestay_policy::effective;

#[test]
fn the_rule_reference_is_current() {
    expect_file!["../../../docs/rules.md"].assert_eq(&generate_reference());
}

#[test]
fn the_sbom_schema_is_current() {
    expect_file!["../../../docs/sbom.schema.json"].assert_eq(&attestation::minimal_schema());
}

#[test]
fn the_policy_schema_is_current() {
    expect_file!["../../../docs/policy.schema.json"].assert_eq(&effective::generate_schema());
}
