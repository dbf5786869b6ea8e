package render

import (
	"strings"

	"gryphon/internal/base/textfmt"
	"gryphon/streamjson"
)

const (
	minProgressBarWidth = 5
	maxProgressBarWidth = 30
)

// FormatUndoProgress returns a line of at most width cells, without escape sequences. It omits the bar if only the
// counts fit.
func FormatUndoProgress(label string, progress streamjson.UndoProgress, width int) string {
	total := textfmt.FormatThousands(int64(progress.TotalCount))
	counts := textfmt.FormatThousands(int64(progress.DoneCount)) + " of " + total
	barWidth := min(width-len(label+" [] "+total+" of "+total), maxProgressBarWidth)
	if barWidth < minProgressBarWidth {
		return TruncateLine(label+" "+counts, width)
	}
	filledWidth := min(barWidth*progress.DoneCount/max(progress.TotalCount, 1), barWidth)
	return label + " [" + strings.Repeat("█", filledWidth) + strings.Repeat("░", barWidth-filledWidth) + "] " + counts
}
