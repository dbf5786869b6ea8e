package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"

	"gryphon/internal/testenv"
)

// vaultModel maps each relative path to its content. The key of a directory ends with a slash.
type vaultModel map[string]string

// generatedRoot is the directory below which operationGenerator changes files.
const generatedRoot = "Notes/"

// readVault returns the vault's entries without Gryphon's own directories.
func (p *soakPhase) readVault() vaultModel {
	p.t.Helper()
	model := vaultModel{}
	testenv.Must(p.t, fs.WalkDir(os.DirFS(p.Vault), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case name == ".gryphon" || name == "Gryphon":
			return fs.SkipDir
		case entry.IsDir():
			model[name+"/"] = ""
			return nil
		}
		content, err := os.ReadFile(p.getVaultPath(name))
		model[name] = string(content)
		return err
	}))
	return model
}

// assertVault compares the vault with expected, byte for byte.
func (p *soakPhase) assertVault(description string, expected vaultModel) {
	p.t.Helper()
	actual := p.readVault()
	differences := actual.listDifferences(expected)
	for _, name := range differences[:min(len(differences), 8)] {
		p.t.Errorf("%s (%d differences): %q is %s, expected %s", description, len(differences), name, actual.describeEntry(name), expected.describeEntry(name))
	}
}

// writeModelledFiles writes content to the vault and to model.
func (p *soakPhase) writeModelledFiles(model vaultModel, content files) {
	p.writeFiles(p.Vault, content)
	for name, text := range content {
		model.writeFile(name, text)
	}
}

func (m vaultModel) listDifferences(other vaultModel) []string {
	union := maps.Clone(m)
	maps.Copy(union, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(union)), func(name string) bool {
		content, exists := m[name]
		otherContent, existsInOther := other[name]
		return exists == existsInOther && content == otherContent
	})
}

func (m vaultModel) describeEntry(name string) string {
	if content, exists := m[name]; exists {
		return fmt.Sprintf("%.60q (%d bytes)", content, len(content))
	}
	return "absent"
}

// writeFile also creates the ancestors of name.
func (m vaultModel) writeFile(name, content string) {
	m[name] = content
	for directory := path.Dir(name); directory != "."; directory = path.Dir(directory) {
		m[directory+"/"] = ""
	}
}

// listSubtree returns root and the paths below it, sorted.
func (m vaultModel) listSubtree(root string) (names []string) {
	for name := range m {
		if name == root || isDirectoryKey(root) && strings.HasPrefix(name, root) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (m vaultModel) removeSubtree(root string) {
	for _, name := range m.listSubtree(root) {
		delete(m, name)
	}
}

func (m vaultModel) moveSubtree(source, destination string) {
	for _, name := range m.listSubtree(source) {
		m[destination+strings.TrimPrefix(name, source)] = m[name]
		delete(m, name)
	}
}

func isDirectoryKey(name string) bool { return strings.HasSuffix(name, "/") }

// vaultOperation is a shell command and its effect on a vaultModel.
type vaultOperation struct {
	command     string
	applyEffect func(model vaultModel)
	needsReview bool
}

func formatScript(operations []vaultOperation) string {
	script := "set -e\n"
	for _, operation := range operations {
		script += operation.command + "\n"
	}
	return script
}

// formatCommand quotes each argument for the shell. No generated text contains a single quote.
func formatCommand(format string, arguments ...string) string {
	quoted := make([]any, len(arguments))
	for index, argument := range arguments {
		quoted[index] = "'" + argument + "'"
	}
	return fmt.Sprintf(format, quoted...)
}

// operationGenerator generates operations on disjoint paths, so that any subset of them can be applied in any order.
type operationGenerator struct {
	random        *rand.Rand
	paths         []string // of model, below generatedRoot
	model         vaultModel
	reservedPaths []string
}

// newOperationGenerator returns a generator that changes nothing at, above or below reservedPaths.
func newOperationGenerator(random *rand.Rand, model vaultModel, reservedPaths ...string) *operationGenerator {
	return &operationGenerator{random: random, model: model, paths: model.listSubtree(generatedRoot), reservedPaths: slices.Clone(reservedPaths)}
}

func (g *operationGenerator) generateName() string {
	return fmt.Sprintf("%s%012x", selectRandomItem(g.random, []string{"n", "Day ", "日記", "Cafe\u0301 ", "a&b "}), g.random.Uint64N(1<<48))
}

// generateText returns lines that no other file has, so that a new file never counts as a moved one.
func (g *operationGenerator) generateText() string {
	text, lineEnding := selectRandomItem(g.random, []string{"", "", "\ufeff"}), selectRandomItem(g.random, []string{"\n", "\n", "\r\n"})
	for range 1 + g.random.IntN(6) {
		text += fmt.Sprintf("%016x%s", g.random.Uint64(), lineEnding)
	}
	return text
}

// selectPath returns a random path that isEligible accepts and that is not at or below a reserved path, or "".
func (g *operationGenerator) selectPath(isEligible func(name string) bool) string {
	for range 100 {
		name := selectRandomItem(g.random, g.paths)
		if !slices.ContainsFunc(g.reservedPaths, func(reserved string) bool { return strings.HasPrefix(name, reserved) }) && isEligible(name) {
			return name
		}
	}
	return ""
}

func (g *operationGenerator) reservePath(name string) string {
	if name != "" {
		g.reservedPaths = append(g.reservedPaths, name)
	}
	return name
}

func (g *operationGenerator) reserveNote() string {
	return g.reservePath(g.selectPath(func(name string) bool { return g.model[name] != "" }))
}

// reserveDirectory selects a small directory without an empty one at or below it, which a revert would not restore.
func (g *operationGenerator) reserveDirectory() string {
	return g.reservePath(g.selectPath(func(name string) bool {
		if !isDirectoryKey(name) || name == generatedRoot ||
			slices.ContainsFunc(g.reservedPaths, func(reserved string) bool { return strings.HasPrefix(reserved, name) }) {
			return false
		}
		subtree := g.model.listSubtree(name)
		return len(subtree) <= 20 && !slices.ContainsFunc(subtree, func(entry string) bool {
			return isDirectoryKey(entry) && len(g.model.listSubtree(entry)) == 1
		})
	}))
}

// reserveNewPath returns an unused path that ends with suffix, in an existing directory.
func (g *operationGenerator) reserveNewPath(suffix string) string {
	parent := g.selectPath(func(name string) bool { return isDirectoryKey(name) && strings.Count(name, "/") <= 3 })
	if parent == "" {
		parent = generatedRoot
	}
	return g.reservePath(parent + g.generateName() + suffix)
}

// operationKind returns an operation on source, which is a path from reserveSource.
type operationKind struct {
	reserveSource  func(g *operationGenerator) string
	buildOperation func(g *operationGenerator, source string) vaultOperation
}

func reserveNewNote(g *operationGenerator) string      { return g.reserveNewPath(".md") }
func reserveNewDirectory(g *operationGenerator) string { return g.reserveNewPath("/") }

// newWriteKind returns a kind whose format gets the path and a new text.
func newWriteKind(reserveSource func(*operationGenerator) string, format string, mergeText func(old, text string) string) operationKind {
	return operationKind{reserveSource, func(g *operationGenerator, name string) vaultOperation {
		text := g.generateText()
		return vaultOperation{command: formatCommand(format, name, text), applyEffect: func(m vaultModel) { m[name] = mergeText(m[name], text) }}
	}}
}

func replaceText(_, text string) string  { return text }
func appendText(old, text string) string { return old + text }

// newDirectoryKind returns a kind that replaces a directory with one that has a single nested note. format gets the
// directory, the note's name and its text.
func newDirectoryKind(reserveSource func(*operationGenerator) string, format string) operationKind {
	return operationKind{reserveSource, func(g *operationGenerator, directory string) vaultOperation {
		name, text := g.generateName()+".md", g.generateText()
		return vaultOperation{command: formatCommand(format, directory, name, text), applyEffect: func(m vaultModel) {
			m.removeSubtree(directory)
			m.writeFile(directory+"nested/"+name, text)
		}}
	}}
}

func buildMove(g *operationGenerator, source string) vaultOperation {
	destination := g.reserveNewPath(map[bool]string{true: "/", false: ".md"}[isDirectoryKey(source)])
	return vaultOperation{command: formatCommand("mv %s %s", source, destination), applyEffect: func(m vaultModel) { m.moveSubtree(source, destination) }}
}

func buildDeletion(_ *operationGenerator, name string) vaultOperation {
	return vaultOperation{command: formatCommand("rm -r %s", name), applyEffect: func(m vaultModel) { m.removeSubtree(name) }, needsReview: true}
}

func buildTruncation(_ *operationGenerator, name string) vaultOperation {
	return vaultOperation{command: formatCommand(": > %s", name), applyEffect: func(m vaultModel) { m[name] = "" }, needsReview: true}
}

// buildSameSizeWrite changes neither the size, the inode nor the modification time.
func buildSameSizeWrite(g *operationGenerator, name string) vaultOperation {
	prefix := fmt.Sprintf("%08x", g.random.Uint32())
	return vaultOperation{
		command:     formatCommand(`time=$(stat -c %%y %[1]s); printf %%s %[2]s 1<> %[1]s; touch -d "$time" %[1]s`, name, prefix),
		applyEffect: func(m vaultModel) { m[name] = prefix + m[name][len(prefix):] },
	}
}

// buildReplacementByRename moves directory to a new path, and another directory to its former path.
func buildReplacementByRename(g *operationGenerator, directory string) vaultOperation {
	first, other := buildMove(g, directory), g.reserveDirectory()
	if other == "" {
		return first
	}
	return vaultOperation{command: first.command + formatCommand("; mv %s %s", other, directory), applyEffect: func(m vaultModel) {
		first.applyEffect(m)
		m.moveSubtree(other, directory)
	}}
}

const createNestedNote = "mkdir -p %[1]snested; printf %%s %[3]s > %[1]snested/%[2]s"

var (
	creationKinds = []operationKind{
		newWriteKind(reserveNewNote, "printf %%s %[2]s > %[1]s", replaceText),
		newWriteKind(reserveNewNote, "printf %%s %[2]s > %[1]s.tmp; mv %[1]s.tmp %[1]s", replaceText),
		newDirectoryKind(reserveNewDirectory, createNestedNote),
	}
	unreviewedKinds = slices.Concat(creationKinds, []operationKind{
		newWriteKind((*operationGenerator).reserveNote, "printf %%s %[2]s >> %[1]s", appendText),
		newWriteKind((*operationGenerator).reserveNote, "printf %%s %[2]s > %[1]s", replaceText),
		newWriteKind((*operationGenerator).reserveNote, "printf %%s %[2]s > %[1]s.tmp; mv %[1]s.tmp %[1]s", replaceText),
		{(*operationGenerator).reserveNote, buildSameSizeWrite},
		{(*operationGenerator).reserveNote, buildMove},
		{(*operationGenerator).reserveDirectory, buildMove},
		{(*operationGenerator).reserveDirectory, buildReplacementByRename},
	})
	scriptKinds = slices.Concat(unreviewedKinds, []operationKind{
		{(*operationGenerator).reserveNote, buildDeletion},
		{(*operationGenerator).reserveNote, buildTruncation},
		{(*operationGenerator).reserveDirectory, buildDeletion},
	})
	// externalKinds also use TMPDIR, which is outside the vault on the same file system.
	externalKinds = slices.Concat(scriptKinds, []operationKind{
		newDirectoryKind((*operationGenerator).reserveDirectory, "rm -r %[1]s; "+createNestedNote),
		newDirectoryKind(reserveNewDirectory, `mkdir -p "$TMPDIR/in/nested"; printf %%s %[3]s > "$TMPDIR"/in/nested/%[2]s; mv "$TMPDIR/in" %[1]s`),
		newWriteKind((*operationGenerator).reserveNote, `ln %[1]s "$TMPDIR/link"; printf %%s %[2]s >> "$TMPDIR/link"; rm "$TMPDIR/link"`, appendText),
	})
)

// generateOperations returns up to count operations of the given kinds.
func (g *operationGenerator) generateOperations(count int, kinds []operationKind) (operations []vaultOperation) {
	for range count {
		kind := selectRandomItem(g.random, kinds)
		if source := kind.reserveSource(g); source != "" {
			operations = append(operations, kind.buildOperation(g, source))
		}
	}
	return operations
}

// runExternalOperations runs operations in a process that no broker has started, and applies them to models.
func (p *soakPhase) runExternalOperations(operations []vaultOperation, models ...vaultModel) {
	p.t.Helper()
	cmd := p.NewCommand("/bin/sh")
	cmd.Stdin = strings.NewReader(formatScript(operations))
	requireSuccess(p.t, cmd)
	for _, operation := range operations {
		for _, model := range models {
			operation.applyEffect(model)
		}
	}
}

// fillVault adds directories of six notes to the vault and to model, until model has entryCount entries.
func (p *soakPhase) fillVault(model vaultModel, entryCount int) {
	generator := newOperationGenerator(p.random, model)
	for len(model) < entryCount {
		directory := generatedRoot + generator.generateName() + "/"
		for index := range 6 {
			p.writeModelledFiles(model, files{directory + strings.Repeat("nested/", index/4) + generator.generateName() + ".md": generator.generateText()})
		}
	}
}
