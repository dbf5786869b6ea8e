package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// vaultSizes are the numbers of notes that vault benchmarks are run with.
var vaultSizes = []int{5_000, 50_000}

const commonWords = `the of and to a in is that it for was on with as be at this have from or by not but what all were when
we there can an your which their said if do will each about how up out them then she many some so these would other into
has more her two like him see time could no make than first been its who now people my made over did down only way find
use may water long little very after words called just where most know project meeting review question idea draft summary
garden kitchen budget journey chapter experiment memory language machine history music weather reading habit problem
analysis quarterly zero café naïve über 東京 заметка`

// rarePhrases each occur in about one note in 900.
var rarePhrases = []string{
	"lighthouse keeper", "Lighthouse Keeper", "LIGHTHOUSE KEEPER", "invoice INV-20417", "due 2031-04-09",
	"marmalade", "harpsichord", "write to someone@example.org",
}

// generateVault writes the same vault every time: notes of about 2 KB with
// properties, headings, tasks, code and links, about 50 per directory, and an image
// for every 50. It returns the notes' paths, relative and with forward slashes.
func generateVault(dir string, notes int) ([]string, error) {
	random := rand.New(rand.NewPCG(1, uint64(notes)))
	g := noteWriter{random: random, words: strings.Fields(commonWords)}
	g.frequency = rand.NewZipf(random, 1.1, 4, uint64(len(g.words)-1))
	paths := make([]string, notes)
	for i := range paths {
		directory := random.IntN(notes/50 + 1)
		paths[i] = fmt.Sprintf("Area %d/Topic %d/%s %s %d.md", directory%12, directory, g.word(), g.word(), i)
	}
	files := map[string][]byte{".obsidian/app.json": []byte("{}")}
	for i, name := range paths {
		if files[name] = g.note(paths); i%50 == 0 {
			files[fmt.Sprintf("Attachments/image %d.png", i)] = append([]byte("\x89PNG\r\n\x1a\n"), make([]byte, 20_000)...)
		}
		for name, content := range files {
			file := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
				return nil, err
			}
			if err := os.WriteFile(file, content, 0o644); err != nil {
				return nil, err
			}
		}
		clear(files)
	}
	return paths, nil
}

type noteWriter struct {
	random    *rand.Rand
	words     []string
	frequency *rand.Zipf
}

func (g noteWriter) word() string { return g.words[g.frequency.Uint64()] }

// note links most often to the first notes, as real vaults have hubs.
func (g noteWriter) note(paths []string) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "---\ncreated: 202%d-0%d-1%d\ntags: [%s, %s]\n---\n", g.random.IntN(7), 1+g.random.IntN(9), g.random.IntN(10), g.word(), g.word())
	for section := range 1 + g.random.IntN(6) {
		fmt.Fprintf(&out, "\n## Part %d\n\nThe", section+1)
		for range 40 + g.random.IntN(120) {
			out.WriteString(" " + g.word())
			switch roll := g.random.IntN(40_000); {
			case roll < 1:
				out.WriteString(" " + rarePhrases[g.random.IntN(len(rarePhrases))])
			case roll < 3:
				fmt.Fprintf(&out, " [[Unwritten %s]]", g.word())
			case roll < 600:
				skewed := g.random.Float64() * g.random.Float64()
				name := strings.TrimSuffix(path.Base(paths[int(skewed*float64(len(paths)))]), ".md")
				out.WriteString(" [[" + name + []string{"", "", "#Part 1", "|" + g.word()}[g.random.IntN(4)] + "]]")
			case roll < 3000:
				out.WriteString([]string{". It", ". We", ",", ".\n\nThen"}[g.random.IntN(4)])
			}
		}
		fmt.Fprintf(&out, ".\n\n- [ ] %s %s\n", g.word(), g.word())
		if g.random.IntN(10) == 0 {
			out.WriteString("\n```sh\nif [[ -f notes ]]; then ls; fi\n```\n")
		}
	}
	return out.Bytes()
}
