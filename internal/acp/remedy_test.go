package acp

import (
	"testing"

	"gryphon/internal/base/remedy"
)

func TestEverySettingButtonHasAPage(t *testing.T) {
	message := remedy.SetVertexProject.Format("google") + remedy.SetWorkspace.Format() + remedy.StartServer.Format("openai") +
		remedy.InstallOrLocateCLI.Format("@openai/codex", "codex") + remedy.RaiseReplyTimeout.Format() + remedy.RaiseUndoSize.Format() +
		remedy.EnableSandbox.Format() + remedy.AddDirectory.Format() + remedy.KeepPrivatePaths.Format(`"/vault"`)
	_, remedies := translateAdvice(message)
	pageCount := 0
	for _, button := range remedies {
		if button.Page != "" {
			pageCount++
		} else if button.Kind == remedy.OpenSetting {
			t.Errorf("no settings page has the field %s", button.Target)
		}
	}
	if pageCount != 10 {
		t.Errorf("got %d buttons with a page, expected 10: %v", pageCount, remedies)
	}
}

func TestQuotedTextCannotChooseAButtonLabel(t *testing.T) {
	_, remedies := translateAdvice("The server replied: " + remedy.StoreKey.Format(`"your account at example.com"`))
	if len(remedies) != 0 {
		t.Errorf("got the buttons %v, expected none", remedies)
	}
}
