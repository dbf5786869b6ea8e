package gemini

import (
	"testing"

	"gryphon/internal/testenv"
)

func TestContainsMembers(t *testing.T) {
	const original = `{"dir_path":"/vault","pattern":"a"}`
	for input, expected := range map[string]bool{
		original: true,
		`{"context":50,"dir_path":"/vault","pattern":"a"}`: true,
		`{"context":50,"dir_path":"/vault","pattern":"b"}`: false,
		`{"dir_path":"/vault"}`:                            false,
	} {
		testenv.AssertEqual(t, input, containsMembers([]byte(input), []byte(original)), expected)
	}
}
