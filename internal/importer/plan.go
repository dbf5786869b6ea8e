// Package importer brings over what the original JavaScript plugin left in a
// vault. Prepare reads it and changes nothing; the front end puts the plan's
// questions to the user; Plan.Apply makes the changes and reports on them.
//
// The vault may be someone else's, so nothing that it says loosens the guard,
// names a program or displaces a key without a yes.
package importer

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"gryphon/internal/config"
)

// ErrNothing is returned by Prepare for a vault in which Detect finds nothing.
var ErrNothing = errors.New("this vault holds nothing of the original plugin: no plugins/gryphon or plugins/hermes in its configuration folder, and no Hermes/Skills")

// Concern says why a change is put to the user.
type Concern string

// The concerns.
const (
	Loosens Concern = "loosens" // the guard would ask less
	Program Concern = "program" // Gryphon would start a program that the vault names
	Key     Concern = "key"     // requests from every vault would use a key from this one
	Blank   Concern = "blank"   // a file of the original would be changed
)

// Change is one thing that an import can do. Its text may quote the vault, but never a key.
type Change struct {
	ID   string `json:"id"` // holds the value, so that a yes covers nothing else
	Text string `json:"text"`

	// A change with a Concern is a question, and Why is what to weigh.
	Concern Concern `json:"concern,omitempty"`
	Why     string  `json:"why,omitempty"`
	// Default says whether it is made when there is no answer.
	Default bool `json:"default"`

	marks []string // for the record of what was imported
	apply func() error
}

// Leftover is something that is not carried over.
type Leftover struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// Plan is what an import would do.
type Plan struct {
	Sources []string   `json:"sources"` // directories, relative to the vault
	Changes []Change   `json:"changes"`
	Left    []Leftover `json:"left"`   // has no place here
	Failed  []Leftover `json:"failed"` // cannot be read, and can be imported once it is repaired

	vaultPaths config.VaultPaths
}

// Report is what an import did.
type Report struct {
	Sources  []string   `json:"sources"`
	Done     []Change   `json:"done"`
	Declined []Change   `json:"declined"` // the next import offers these again
	Left     []Leftover `json:"left"`
	Failed   []Leftover `json:"failed"`
}

// planner reads the original's files into a Plan.
type planner struct {
	Plan
	root     *os.Root // the vault, so that no link brings in a file from outside
	current  config.Settings
	imported record
	hideKeys *strings.Replacer
}

// Prepare plans the import of a vault, leaving out what an earlier one has done.
// reserved lists the built-in commands, whose names no skill can have.
func Prepare(vaultPaths config.VaultPaths, reserved []string) (*Plan, error) {
	sources := Detect(vaultPaths.Vault)
	if len(sources) == 0 {
		return nil, ErrNothing
	}
	p := planner{Plan: Plan{Sources: sources, Changes: []Change{}, Left: []Leftover{}, Failed: []Leftover{}, vaultPaths: vaultPaths}}
	var err error
	if p.current, err = vaultPaths.Load(); err != nil {
		return nil, err
	}
	if p.imported, err = readRecord(vaultPaths); err != nil {
		return nil, err
	}
	if p.root, err = os.OpenRoot(vaultPaths.Vault); err != nil {
		return nil, err
	}
	defer p.root.Close()

	plugins := p.readPlugins()
	p.hideKeys = newKeyRedactor(plugins)
	p.planSettings(plugins)
	p.planKeys(plugins)
	p.planChats(plugins)
	p.planTags(plugins)
	p.planSkills(reserved)
	return &p.Plan, nil
}

// offer adds a change, unless the plan has it or an earlier import made it.
func (p *planner) offer(change Change) {
	if change.marks == nil && change.Concern != Blank {
		change.marks = []string{change.ID}
	}
	done := len(change.marks) > 0 && !slices.ContainsFunc(change.marks, p.imported.lacks)
	if done || slices.ContainsFunc(p.Changes, func(other Change) bool { return other.ID == change.ID }) {
		return
	}
	change.Default = change.Default || change.Concern == ""
	change.Text = p.hideKeys.Replace(change.Text)
	p.Changes = append(p.Changes, change)
}

func (p *planner) leave(what, format string, args ...any) {
	left := Leftover{p.hideKeys.Replace(what), p.hideKeys.Replace(fmt.Sprintf(format, args...))}
	if !slices.Contains(p.Left, left) {
		p.Left = append(p.Left, left)
	}
}

func (p *planner) fail(what string, cause error) {
	p.Failed = append(p.Failed, Leftover{what, cause.Error()})
}

// Questions returns the changes to put to the user.
func (p *Plan) Questions() []Change {
	return slices.DeleteFunc(slices.Clone(p.Changes), func(c Change) bool { return c.Concern == "" })
}

// Apply makes the changes. answers are keyed by Change.ID, and are nil when there
// is nobody to ask. A change that fails does not stop the others.
func (p *Plan) Apply(answers map[string]bool) Report {
	report := Report{Sources: p.Sources, Done: []Change{}, Declined: []Change{}, Left: p.Left, Failed: slices.Clone(p.Failed)}
	var marks []string
	for _, change := range p.Changes {
		if yes, answered := answers[change.ID]; !yes && (answered || !change.Default) {
			report.Declined = append(report.Declined, change)
		} else if err := change.apply(); err != nil {
			report.Failed = append(report.Failed, Leftover{change.Text, err.Error()})
		} else {
			report.Done = append(report.Done, change)
			marks = append(marks, change.marks...)
		}
	}
	if err := extendRecord(p.vaultPaths, marks); err != nil {
		report.Failed = append(report.Failed, Leftover{"Record what was imported", err.Error()})
	}
	return report
}
