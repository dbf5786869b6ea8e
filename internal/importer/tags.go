package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gryphon/internal/base/textfmt"
	"gryphon/internal/provenance"
)

type originalTag struct {
	Source   string `json:"source"`
	URL      string `json:"sourceUrl"`
	Command  string `json:"sourceCommand"`
	TaggedAt any    `json:"taggedAt"`
}

var sourceKinds = map[string]provenance.Kind{"Write-after-WebSearch": provenance.Search, "Write-after-Bash-network": provenance.Shell}

func (p *planner) planTags(plugins []plugin) {
	added := provenance.Tags{}
	for _, o := range slices.Backward(plugins) { // the newer directory's tag wins
		maps.Copy(added, p.readTags(path.Join(o.directory, "provenance.json")))
	}
	if len(added) == 0 {
		return
	}
	store := provenance.Open(p.vaultPaths)
	have, err := store.List()
	if err != nil {
		p.fail("The provenance tags", err)
		return
	}
	var marks []string
	for name, tag := range added {
		mark := "tag=" + name + "\n" + tag.TaggedAt.UTC().String()
		if _, tagged := have[name]; tagged || !p.imported.lacks(mark) {
			delete(added, name)
		} else {
			marks = append(marks, mark)
		}
	}
	if len(added) > 0 {
		p.offer(Change{ID: "tags", Text: "Tag " + textfmt.FormatCount(len(added), "file") + " as holding content from the web", marks: marks,
			apply: func() error { return store.Add(added) }})
	}
}

func (p *planner) readTags(file string) provenance.Tags {
	var stored struct {
		Version json.Number                `json:"version"`
		Paths   map[string]json.RawMessage `json:"paths"`
	}
	err := readObject(p.root, file, &stored)
	if version, _ := stored.Version.Float64(); err == nil && (version != 1 || stored.Paths == nil) {
		err = errors.New("it is not a version 1 list of tags")
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			p.fail(file, err)
		}
		return nil
	}
	tags := provenance.Tags{}
	for _, name := range slices.Sorted(maps.Keys(stored.Paths)) {
		clean := path.Clean(strings.ReplaceAll(name, `\`, "/"))
		if clean == "." || !filepath.IsLocal(clean) {
			p.leave("The tag on "+name, "it is not a file in the vault")
			continue
		}
		var old originalTag
		_ = json.Unmarshal(stored.Paths[name], &old) // a damaged tag still says that the file is not to be trusted
		kind, origin := cmp.Or(sourceKinds[old.Source], provenance.Web), cmp.Or(old.URL, old.Command, "unknown")
		if query, ok := strings.CutPrefix(origin, "web search for "); ok {
			origin = strings.TrimSuffix(strings.TrimPrefix(query, `"`), `"`)
		}
		tags[clean] = provenance.Tag{Source: provenance.NewSource(kind, p.hideKeys.Replace(origin)), TaggedAt: parseTime(old.TaggedAt)}
	}
	return tags
}
