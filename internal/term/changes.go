package term

import (
	"fmt"
	"strings"

	"gryphon/internal/base/textfmt"
	"gryphon/streamjson"
)

const maxDrawnChanges = 20

// UndoAdvice comes with a list of changes.
const UndoAdvice = "'gryphon-broker undo --diff' shows them and can take them back"

func (p *Printer) drawChanges(event streamjson.Event) {
	if event.Undoes != "" {
		return // the command's answer says it
	}
	p.line("Changes (" + UndoAdvice + "):")
	drawn := event.Files[:min(len(event.Files), maxDrawnChanges)]
	for _, file := range drawn {
		p.line(textfmt.EscapeControlCharsInLine(fmt.Sprintf("  %-8s %s", file.Change, describeChange(file))))
	}
	if more := len(event.Files) - len(drawn) + event.Unlisted; more > 0 {
		p.line(fmt.Sprintf("  and %d not listed here", more))
	}
}

func describeChange(file streamjson.FileChange) string {
	switch {
	case file.From != "":
		return file.From + " to " + file.Path
	case file.IsDirectory:
		return file.Path + "/"
	case file.Diff != "":
		return fmt.Sprintf("%s (+%d -%d)", file.Path, strings.Count(file.Diff, "\n+"), strings.Count(file.Diff, "\n-"))
	}
	return file.Path
}
