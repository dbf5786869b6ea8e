package acp

import (
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"gryphon/internal/acp/wire"
	"gryphon/internal/base/remedy"
	"gryphon/streamjson"
)

// translateAdvice returns message in the plugin's wording, which names no terminal command, and its buttons.
func translateAdvice(message string) (string, []wire.Remedy) {
	text, buttons := remedy.Translate(message, getDisplayName)
	var remedies []wire.Remedy
	for _, button := range buttons {
		page, _ := findLayoutRow(button.Target)
		if button.Kind == remedy.OpenSetting && page == "" { // quoted text chose the target, and with it the label
			continue
		}
		remedies = append(remedies, wire.Remedy{Button: button, Page: page})
	}
	return text, remedies
}

// addRemedies translates the advice in a message that Gryphon wrote. Plans and summaries are a model's text.
func addRemedies(text string, meta wire.SystemMessageMeta) (string, wire.SystemMessageMeta) {
	if !slices.Contains([]wire.SystemMessageKind{wire.SystemNotice, wire.SystemWarning, wire.SystemError, wire.SystemReport}, meta.Kind) {
		return text, meta
	}
	text, remedies := translateAdvice(text)
	if len(remedies) > 0 {
		meta.Remedies = remedies
	}
	return text, meta
}

// listDefaultRemedies returns the buttons of a failed turn whose message has none, such as a CLI's missing login.
func (t translator) listDefaultRemedies(code streamjson.Code) []wire.Remedy {
	if t.isExtended && (code == streamjson.NotLoggedIn || code == streamjson.NotInstalled || code == streamjson.TooOld) {
		return []wire.Remedy{{Button: remedy.ConnectButton}}
	}
	return nil
}

// newRequestError keeps the terminal's wording in the message, which an editor shows. The data has the plugin's.
func newRequestError(code int, err error) *sdk.RequestError {
	text, remedies := translateAdvice(err.Error())
	if text == err.Error() {
		return sdk.NewRequestError(code, text, nil)
	}
	return sdk.NewRequestError(code, err.Error(), wire.AdvisedMessage{Text: formatSentence(text), Remedies: remedies})
}
