package rules_test

import (
	"testing"

	"gryphon/rules"
)

func TestGetRuleState(t *testing.T) {
	pathRule := rules.Rule{ID: "write-git", Switch: rules.Paths}
	commandRule := rules.Rule{ID: "delete", Switch: rules.Commands}
	fixedRule := rules.Rule{ID: "private", Switch: rules.Fixed}
	allIDs := []string{pathRule.ID, commandRule.ID, fixedRule.ID}
	for _, test := range []struct {
		policy   rules.Policy
		rule     rules.Rule
		expected rules.RuleState
	}{
		{rules.Policy{}, pathRule, rules.RuleEnabled},
		{rules.Policy{PathRulesOff: true}, pathRule, rules.RuleDisabledByMasterSwitch},
		{rules.Policy{PathRulesOff: true}, commandRule, rules.RuleEnabled},
		{rules.Policy{CommandRulesOff: true}, pathRule, rules.RuleEnabled},
		{rules.Policy{DisabledRules: []string{"delete"}}, commandRule, rules.RuleDisabledByID},
		{rules.Policy{DisabledRules: []string{"delete"}}, pathRule, rules.RuleEnabled},
		{rules.Policy{CommandRulesOff: true, DisabledRules: allIDs}, commandRule, rules.RuleDisabledByMasterSwitch},
		{rules.Policy{PathRulesOff: true, CommandRulesOff: true, DisabledRules: allIDs}, fixedRule, rules.RuleEnabled},
	} {
		if actual := test.policy.GetRuleState(test.rule); actual != test.expected {
			t.Errorf("state of %s under %+v: got %v, expected %v", test.rule.ID, test.policy, actual, test.expected)
		}
	}
}
