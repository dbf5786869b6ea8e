package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/tidwall/gjson"
)

// faultScenario is the fault that is injected during one round of the soak test.
type faultScenario struct {
	name           string
	injectFault    func(s *soak) (restoreDisk func()) // nil for no disk fault
	killsProcesses bool
	// Every incomplete turn must report both to the user.
	expectedCause, expectedHint string
}

var (
	noFault      = faultScenario{name: "no fault"}
	processKills = faultScenario{name: "kills", killsProcesses: true}
	fullVault    = faultScenario{
		name:          "full vault",
		expectedCause: "no space left on device",
		expectedHint:  "free some space",
		injectFault:   func(s *soak) func() { return s.vault.varyFreePages(s.random) },
	}
	fullHome = faultScenario{
		name:          "full home",
		expectedCause: "no space left on device",
		expectedHint:  "free some space",
		injectFault:   func(s *soak) func() { return s.home.varyFreePages(s.random) },
	}
	readOnlyMount = faultScenario{
		name:          "read-only mount",
		expectedCause: "read-only file system",
		expectedHint:  "writable",
		injectFault:   func(s *soak) func() { return s.vault.mountReadOnly() },
	}
	readOnlyFiles = faultScenario{
		name:          "read-only files",
		expectedCause: "permission denied",
		expectedHint:  "permissions",
		injectFault:   func(s *soak) func() { return s.vault.forbidWrites() },
	}
)

// soak is eight clients whose brokers share a vault and a home directory.
type soak struct {
	*soakPhase
	vault, home disk
	clients     []*soakClient
}

var protectedFiles = files{"Archive/Old.md": archivedText, ".obsidian/app.json": "{}\n"}

// faultsVaultFiles matches every file that may remain in the vault of the faults phase.
var faultsVaultFiles = regexp.MustCompile(`^(Archive/Old\.md|\.obsidian/app\.json|Client\d/(Note|\d+)\.md|(\.gryphon|Gryphon)/.*)$`)

// runFaultsPhase runs concurrent turns under kills and disk faults.
func runFaultsPhase(p *soakPhase) {
	t := p.t
	// Turns per round, by client. Their sum stays below the 100 that undo --list prints.
	turns := []int{1, 1, 1, 6, 6, 6, 6, 6}
	rounds := []faultScenario{processKills, fullVault, readOnlyMount, readOnlyFiles, fullHome, noFault}
	if *soakFull {
		turns = []int{4, 4, 4, 14, 14, 14, 13, 13}
		rounds = slices.Repeat(
			[]faultScenario{
				processKills,
				processKills,
				fullVault,
				processKills,
				processKills,
				fullHome,
				processKills,
				processKills,
			},
			3,
		)
		rounds[9], rounds[17] = readOnlyMount, readOnlyFiles
		rounds = append(rounds, noFault)
	}
	s := newSoak(p)
	for i, scenario := range rounds {
		started := time.Now()
		// After the first third of the rounds, acp brokers are no longer killed, so that a leak can accumulate.
		s.runRound(scenario, turns, 3*i >= len(rounds))
		t.Logf(
			"round %d, %s: %v, descriptors %v",
			i+1,
			scenario.name,
			time.Since(started).Round(time.Second),
			s.countDescriptors(),
		)
		if t.Failed() {
			t.FailNow()
		}
	}
	for _, c := range s.clients {
		c.close()
	}
	s.assertOnlyMatchingFiles(s.Vault, faultsVaultFiles)
	requiredCounters := []string{"kills of a broker", "undos", "protected calls denied"}
	if *soakFull { // the short version has too few turns to guarantee these
		requiredCounters = append(
			requiredCounters,
			"kills of a CLI",
			"kills of a hook",
			"incomplete turns with full vault",
			"incomplete turns with full home",
		)
	}
	s.assertCountersPositive(requiredCounters...)
}

func newSoak(p *soakPhase) *soak {
	s := &soak{soakPhase: p}
	s.vault, s.home = mountDisk(p.t, s.Vault), mountDisk(p.t, filepath.Join(s.Home, "gryphon"))
	s.writeFiles(s.Vault, protectedFiles)
	for i, provider := range slices.Concat(providers, apis[:2]) {
		s.clients = append(s.clients, s.newClient(i, provider))
	}
	if os.Getuid() == 0 { // root ignores file permissions
		s.user = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	s.setConfig("mode", "yolo")
	return s
}

func (s *soak) runRound(scenario faultScenario, turns []int, keepACPAlive bool) {
	runForEachClient := func(work func(c *soakClient)) {
		var group sync.WaitGroup
		for _, c := range s.clients {
			group.Go(func() { work(c) })
		}
		group.Wait()
	}
	restoreDisk := func() {}
	if scenario.injectFault != nil {
		restoreDisk = scenario.injectFault(s)
	}
	runForEachClient(func(c *soakClient) {
		for range turns[c.index] {
			c.runSoakTurn(scenario, keepACPAlive)
		}
	})
	restoreDisk()

	for name, content := range protectedFiles {
		s.assertFileContent(name, content)
	}
	audited := map[[2]string]bool{}
	for _, record := range s.readJSONList("audit") {
		audited[[2]string{record.Get("call_id").Str, record.Get("verdict").Str}] = true
	}
	undoable := s.listUndoableTurns()
	runForEachClient(func(c *soakClient) {
		c.assertRoundPersisted(audited, undoable)
		c.assertNoDescriptorLeak()
	})
}

// listUndoableTurns returns the latest turns that can be undone, by their prompts.
func (s *soak) listUndoableTurns() map[string]gjson.Result {
	turns := map[string]gjson.Result{}
	for _, turn := range s.readJSONList("undo", "--list") {
		if !turn.Get("undoes").Exists() {
			turns[turn.Get("prompt").Str] = turn
		}
	}
	return turns
}

func (s *soak) countDescriptors() (counts []int) {
	for _, c := range s.clients {
		counts = append(counts, len(c.listDescriptors()))
	}
	return counts
}
