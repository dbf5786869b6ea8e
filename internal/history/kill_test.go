package history

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gryphon/internal/config"
	"gryphon/streamjson"
)

const writesEach = 1000

func TestMain(m *testing.M) {
	if len(os.Args) == 6 && os.Args[1] == "writer" {
		writeUntilKilled(os.Args[2], os.Args[3], os.Args[4], mustGet(strconv.Atoi(os.Args[5])))
		return
	}
	os.Exit(m.Run())
}

// writeUntilKilled makes one write to the history and one to the settings a
// step, and then acknowledges the step. It adds and removes a setting's item in
// turn, which keeps the file small: a lost Add fails the next Remove, and a lost
// Remove leaves an item over.
func writeUntilKilled(vault, id, name string, from int) {
	vaultPaths := mustGet(config.Locate(vault))
	chat := mustGet(Open(vaultPaths).Find(id))
	for step := from; step <= writesEach; step++ {
		entry := NewEntry(streamjson.Text, fmt.Sprintf("%s %d", name, step))
		if step%100 == 0 {
			entry.Output = strings.Repeat("long enough for a kill to tear ", 2000)
		}
		panicOnError(chat.Append(entry))
		if step%2 == 0 {
			panicOnError(vaultPaths.Add(config.Global, "add_dirs", fmt.Sprintf("%s-%d", name, step)))
		} else if err := vaultPaths.Remove(config.Global, "add_dirs", fmt.Sprintf("%s-%d", name, step-1)); step > from {
			panicOnError(err) // the first may have been done already, by the killed predecessor
		}
		fmt.Println(step)
	}
}

func TestAcknowledgedWritesSurviveKill(t *testing.T) {
	store := newStore(t)
	chat := store.New()
	panicOnError(chat.Append(NewEntry(Prompt, "start")))
	writers := 16
	if testing.Short() {
		writers = 2
	}
	var kills atomic.Int64
	var group sync.WaitGroup
	var expectedItems []string
	for w := range uint64(writers) {
		name := fmt.Sprint("writer", w)
		expectedItems = append(expectedItems, fmt.Sprintf("%s-%d", name, writesEach))
		group.Go(func() {
			random := rand.New(rand.NewPCG(w, 0))
			for acknowledged := 0; acknowledged < writesEach; {
				cmd := exec.Command(os.Args[0], "writer", store.vault, chat.ID, name, strconv.Itoa(acknowledged+1))
				var stderr strings.Builder
				cmd.Stderr = &stderr
				lines := bufio.NewScanner(mustGet(cmd.StdoutPipe()))
				panicOnError(cmd.Start())
				for killAt := acknowledged + 1 + random.IntN(200); lines.Scan(); {
					if acknowledged = mustGet(strconv.Atoi(lines.Text())); acknowledged == killAt {
						time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
						_ = cmd.Process.Kill() // it may have finished
					}
				}
				if cmd.Wait() != nil {
					kills.Add(1)
				}
				_, settingsErr := config.Load(store.vault)
				_, historyErr := chat.Page("", 5)
				if stderr.Len() > 0 || settingsErr != nil || historyErr != nil {
					t.Errorf("%s after step %d: %v, %v, %s", name, acknowledged, settingsErr, historyErr, &stderr)
					return
				}
			}
		})
	}
	group.Wait()
	t.Logf("%d kills", kills.Load())
	if kills.Load() < int64(writers) {
		t.Error("too few writers were killed to show anything")
	}

	entries := mustGet(chat.Entries())
	last := map[string]int{}
	for _, e := range entries {
		if name, number, _ := strings.Cut(e.Text, " "); e.Type == streamjson.Text {
			step := mustGet(strconv.Atoi(number))
			if step != last[name] && step != last[name]+1 { // a step that was not acknowledged is made again
				t.Fatalf("%s: step %d follows %d", name, step, last[name])
			}
			last[name] = step
		}
	}
	for w := range writers {
		assertEqual(t, last[fmt.Sprint("writer", w)], writesEach)
	}
	assertEqual(t, mustGet(chat.Info()), summarizeEntries(entries).info(chat.ID))
	items := mustGet(mustGet(config.Locate(store.vault)).Items(config.Global, "add_dirs"))
	assertEqual(t, slices.Sorted(slices.Values(items)), slices.Sorted(slices.Values(expectedItems)))
}
