package gemini

import (
	"strings"
	"testing"

	"gryphon/internal/testenv"
)

func TestTruncatedResultAndItsNoticeFitGeminisLimits(t *testing.T) {
	notice := strings.Repeat("n", 500)
	for name, line := range map[string]string{"short lines": "a\n", "long lines": strings.Repeat("é", 900) + "\n"} {
		output := strings.Repeat(line, 3000)
		kept, hasMarker := strings.CutSuffix(truncateResult(output, notice), truncationMarker)
		file := kept + truncationMarker + "\n\n" + notice
		testenv.AssertEqual(t, name+": whole lines are kept", hasMarker && strings.HasPrefix(output, kept) && strings.HasSuffix(kept, line), true)
		testenv.AssertEqual(t, name+": the file fits", len(file) <= 64<<10 && strings.Count(file, "\n") < 2000, true)
		testenv.AssertEqual(t, name+": a small result", truncateResult(line+line, notice), line+line)
	}
}
