package audit

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gryphon/internal/config"
	"gryphon/internal/testenv"
	"gryphon/locks"
)

func TestParallelSearchFindsEachRecordOnce(t *testing.T) {
	directory, random := t.TempDir(), rand.New(rand.NewPCG(18, 8))
	log := Open(config.Settings{VaultPaths: config.VaultPaths{State: directory, Locks: locks.Dir(filepath.Join(directory, "locks"))}})
	// The first size puts each segment boundary on a line boundary, and the last makes lines longer than a segment.
	for _, lineSize := range []int{segmentSize / 8, segmentSize/8 + 1, segmentSize/8 - 1, 5000, segmentSize + 100} {
		var content strings.Builder
		expectedIDsByWord := map[string][]string{}
		for index := range 3*segmentSize/lineSize + 2 {
			subject := []string{"MATCH", "Ü Match", `\"match`, "other"}[random.IntN(4)]
			record := fmt.Sprintf(`{"version":1,"call_id":"%d","subject":"%s"}`, index, subject)
			fmt.Fprintln(&content, record+strings.Repeat(" ", lineSize-len(record)-1))
			expectedIDsByWord[""] = append(expectedIDsByWord[""], fmt.Sprint(index))
			if subject != "other" {
				expectedIDsByWord["mAtch"] = append(expectedIDsByWord["mAtch"], fmt.Sprint(index))
			}
		}
		testenv.Must(t, os.WriteFile(log.current, []byte(content.String()), 0o600))
		for word, expectedIDs := range expectedIDsByWord {
			records, err := log.Search(Query{Words: strings.Fields(word)})
			testenv.Must(t, err)
			var ids []string
			for _, record := range records {
				ids = append(ids, record.CallID)
			}
			if !slices.Equal(ids, expectedIDs) {
				t.Errorf("lineSize %d, word %q: call IDs are %v, expected %v", lineSize, word, ids, expectedIDs)
			}
		}
	}
}
