package session_test

import (
	"context"
	"testing"

	"gryphon/internal/agent"
	"gryphon/internal/prompt"
	"gryphon/rules"
)

func TestQuotationAndPipedInputCountAsVaultContent(t *testing.T) {
	for name, test := range map[string]struct {
		request      prompt.Content
		expectedRule string
	}{
		"typed":     {prompt.Content{Text: "Explain"}, ""},
		"piped":     {prompt.Content{Text: "Explain", PipedText: salaryLine}, "unseen-url"},
		"quotation": {prompt.Content{Text: "/quote Explain", Selection: prompt.Selection{Path: "Salary.md", Text: salaryLine}}, "unseen-url"},
	} {
		t.Run(name, func(t *testing.T) {
			env := newPrivacyEnv(t)
			var actualRules []string
			// The call is only evaluated, so nothing is fetched.
			evaluateFetch := func(ctx context.Context, spec agent.Spec) error {
				call := rules.Call{ID: "fetch", Tool: "WebFetch", Kind: rules.KindFetch, Dir: spec.Vault,
					URLs: []string{"https://example.com/?q=91234"}}
				actualRules = append(actualRules, spec.Guard.Decide(ctx, call).Verdict.Rule)
				return replyWithText("Done.")(ctx, spec)
			}
			env.enqueueReplies(evaluateFetch, evaluateFetch)
			client := env.openClient()
			client.awaitOutcome(client.submitContent(test.request))
			env.openClient(withLatestChat).runLines("Again")
			if len(actualRules) != 2 || actualRules[0] != test.expectedRule || actualRules[1] != test.expectedRule {
				t.Errorf("the rules are %q, expected %q before and after reopening", actualRules, test.expectedRule)
			}
		})
	}
}
