package powershell

import (
	"strings"

	"gryphon/rules/effect"
	"gryphon/rules/program"
)

// drivePath is a path on one of PowerShell's drives.
type drivePath struct {
	drive string // "" for the file system, on which the path is absolute
	path  word
}

func (p drivePath) qualified() word {
	if p.drive == "" {
		return p.path
	}
	return p.path.With(p.drive + ":" + p.path.Text)
}

// eachPath calls do with every path that paths may denote, from every possible working directory.
func (r *analyzer) eachPath(paths value, wildcards bool, do func(drivePath)) {
	for _, it := range paths.items {
		if it.kind == kindTable { // an object binds by the names of its properties
			named := it.table.fields["path"].or(it.table.fields["literalpath"]).or(it.table.fields["pspath"]).or(it.table.fields[anyKey])
			if len(named.items) > 0 && !named.hasKind(kindTable) {
				r.eachPath(named, wildcards, do)
				continue
			}
		}
		w := it.With(strings.ReplaceAll(it.Text, `\`, "/"))
		if wildcards && it.kind != kindFile {
			w.Text = strings.ReplaceAll(effect.Glob(w.Text, effect.GlobStarWithDot).Text, "`", "")
		}
		for _, dir := range r.dirs.items {
			if w.Text == "" || !r.ConsumeSteps(1+len(dir.Text)/256) {
				break
			}
			do(r.locate(dir.word, w))
		}
	}
}

func (r *analyzer) locate(dir, w word) drivePath {
	if provider, rest, ok := strings.Cut(w.Text, "::"); ok && !strings.HasPrefix(rest, "$") {
		provider = strings.ToLower(provider[strings.LastIndexByte(provider, '/')+1:])
		switch provider {
		case "filesystem":
			w.Text = rest
		case "registry":
			return drivePath{"hklm", w.With(rest)}
		case "environment":
			return drivePath{"env", w.With(rest)}
		case "alias", "function", "variable", "certificate", "wsman":
			return drivePath{provider, w.With(rest)}
		}
	}
	if drive, rest, ok := cutDrive(w.Text); ok {
		if drive != "temp" {
			return drivePath{drive, w.With(rest)}
		}
		w.Text = r.Temp + "/" + rest
	}
	if w.Text == "~" || strings.HasPrefix(w.Text, "~/") {
		w.Text = program.WindowsVariable(r.Scope, "USERPROFILE").Text + w.Text[1:]
	}
	if drive, _, ok := cutDrive(dir.Text); ok && !effect.HasDrive(w.Text) {
		return drivePath{drive, w}
	}
	s := r.Scope
	s.Dir = dir
	return drivePath{path: s.Abs(w)}
}

// cutDrive finds a drive with a name of more than one letter. "note.md:stream" is a file.
func cutDrive(path string) (drive, rest string, ok bool) {
	drive, rest, ok = strings.Cut(path, ":")
	if !ok || len(drive) < 2 || strings.ContainsAny(drive, "/. ") || effect.IndexPlaceholder(drive) >= 0 {
		return "", "", false
	}
	return strings.ToLower(drive), strings.TrimPrefix(rest, "/"), true
}

// touch records what a command does with a place.
func (r *analyzer) touch(p drivePath, role string) {
	if p.drive == "" {
		program.RecordPath(r.Scope, role, p.path)
	} else {
		r.touchDrive(p, role)
	}
}

func (r *analyzer) touchDrive(p drivePath, role string) {
	r.MayHaveSideEffects = true
	looks := program.ContainsField(role, "read tree peek stat list")
	switch key := strings.ToUpper(p.path.Text); {
	case p.drive == "env" && looks:
		r.listsVariables = r.listsVariables || key == "" || !p.path.Known()
		if program.IsSecretVariable(key) {
			r.Flag(effect.SecretStore, "$env:"+p.path.String())
		}
	case p.drive == "env" && (role == "delete" || role == "empty"):
		r.assignVariable("env:"+key, value{}, false)
	case p.drive == "env":
		r.assignVariable("env:"+key, unknown, false)
	case strings.HasPrefix(p.drive, "hk"):
		if !looks {
			r.Flag(effect.Registry, p.qualified().String())
		} else if program.IsSecretRegistryKey(key) {
			r.Flag(effect.SecretStore, p.qualified().String())
		}
	case program.ContainsField(p.drive, "alias function variable"):
		if !looks {
			r.Flag(effect.Environment, p.qualified().String())
		}
	case program.ContainsField(p.drive, "cert certificate wsman"):
		if !looks {
			r.Flag(effect.System, p.qualified().String())
		}
	default: // a drive that the user's profile made may lead anywhere
		r.touch(drivePath{path: p.path.With(effect.AnyText + "/" + p.path.Text)}, role)
	}
}

// emit replaces a file's content, which empties the file if there is none.
func (r *analyzer) emit(p drivePath, content value) {
	switch {
	case p.drive == "env":
		r.assignVariable("env:"+p.path.Text, content, false)
	case content.blank():
		r.touch(p, "empty")
	default:
		r.touch(p, "write")
	}
}

// create is for calls that are meant to make an empty file, and would wipe one that exists.
func (r *analyzer) create(p drivePath) {
	if p.drive == "" && (r.IsFile(p.path.Text) || strings.ContainsAny(p.path.Text, effect.GlobStarWithDot+effect.GlobChar+effect.GlobRecursive)) {
		r.Empty(p.path)
	} else {
		r.touch(p, "touch")
	}
}

// transfer pairs each source of a copy or a move with each destination.
func (r *analyzer) transfer(sources []drivePath, destinations value, do func(from, to word)) {
	r.eachPath(destinations, false, func(to drivePath) {
		for _, from := range sources {
			switch {
			case !r.ConsumeSteps(1):
			case from.drive != "" || to.drive != "":
				r.touch(from, "write")
				r.touch(to, "write")
			case !from.path.Known() && to.path.Known() && !strings.Contains(to.path.Base().Text, "."):
				do(from.path, to.path.With(to.path.Text+"/"))
			default:
				if do(from.path, to.path); strings.ContainsAny(to.path.Text, "*?[") {
					do(from.path, to.path.With(effect.Glob(to.path.Text, effect.GlobStarWithDot).Text))
				}
			}
		}
	})
}

func (r *analyzer) resolvePaths(paths value, wildcards bool) []drivePath {
	var all []drivePath
	r.eachPath(paths, wildcards, func(p drivePath) { all = append(all, p) })
	return all
}

// leaf is the last name of a path. Unlike Word.Base it still stands for the files that a pattern matches.
func leaf(w word) value {
	last := w.Text[strings.LastIndexAny(strings.TrimRight(w.Text, `/\`), `/\`)+1:]
	switch {
	case strings.ContainsAny(last, effect.AnyText+effect.Decoded):
		return literal(effect.GlobStarWithDot)
	case !strings.Contains(last, effect.GlobRecursive):
		return literal(strings.TrimRight(last, `/\`))
	case w.Filter == nil || len(w.Filter.Only) == 0:
		return literal(effect.GlobStarWithDot)
	}
	var names value
	for _, only := range w.Filter.Only {
		names = names.or(text(effect.Glob(only, effect.GlobStarWithDot)))
	}
	return names
}

// stem is a name without its extension.
func stem(it item) value {
	dot := strings.LastIndexByte(it.Text, '.')
	if dot <= 0 {
		dot = len(it.Text)
	}
	return text(it.With(it.Text[:dot]).Renamed())
}

func extension(it item) value {
	if dot := strings.LastIndexByte(it.Text, '.'); dot >= 0 && it.Known() {
		return literal(it.Text[dot:])
	}
	return literal(effect.AnyFileName)
}

func parent(it item) value {
	it.Text = strings.ReplaceAll(it.Text, `\`, "/")
	if it.word = it.Parent(); it.Filter != nil && strings.HasSuffix(it.Text, effect.GlobRecursive) {
		it.word = it.With(strings.TrimSuffix(it.Text, effect.GlobRecursive) + effect.AnyFileName)
		it.Filter = nil
		return one(it).or(one(item{word: it.Parent(), kind: it.kind}))
	}
	return one(it)
}

func joinPath(dir, child word) word {
	return concat(dir.With(strings.TrimRight(dir.Text, `/\`)+"/"), child.With(strings.TrimLeft(child.Text, `/\`)))
}
