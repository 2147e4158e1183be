use forestay_policy::effective::EffectivePolicy;
use forestay_policy::rules::BUILT_IN;

#[test]
fn every_rule_passes_its_match_and_not_match_examples() {
    let (_, failures) = forestay_policy::examples::test_examples(&EffectivePolicy::default());
    assert!(failures.is_empty(), "{failures:#?}");
    for rule in BUILT_IN {
        assert!(!rule.matches.is_empty() && !rule.not_match.is_empty(), "{} lacks examples", rule.id);
    }
}
