package slash

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"gryphon/internal/app"
	"gryphon/internal/session"
	"gryphon/streamjson"
)

// completedOptions lists the commands whose argument is completed. Models would need a network request.
var completedOptions = map[string]app.Option{"provider": app.OptionProvider, "effort": app.OptionEffort, "perm": app.OptionMode}

// ListCompletions completes a command, its argument or an @ mention at the end of typedText.
// Each choice's Line replaces typedText.
func ListCompletions(s *session.Session, typedText string) (choices []streamjson.Choice) {
	ctx, lowerText := context.Background(), strings.ToLower(typedText)
	if strings.HasPrefix(typedText, "/") && !strings.ContainsFunc(typedText, unicode.IsSpace) {
		for _, command := range ListCommands(s) {
			if line := "/" + command.Name; strings.HasPrefix(line, lowerText) {
				if command.Hint != "" {
					line += " "
				}
				choices = append(choices, streamjson.Choice{Label: line + command.Hint, Detail: command.Description, Line: line})
			}
		}
		return choices
	}
	name, args, isCommand := parseCommand(lowerText)
	if row, _ := findBuiltIn(name); isCommand && completedOptions[row.name] != "" {
		choices, _ = invocation{ctx: ctx, session: s, name: row.name}.listChoices(completedOptions[row.name])
		return slices.DeleteFunc(choices, func(choice streamjson.Choice) bool { return !strings.HasPrefix(choice.Label, args) })
	}
	return s.GetPromptBuilder().CompleteMention(ctx, typedText)
}
