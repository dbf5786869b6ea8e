package rules

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/lazyregexp"
	"gryphon/rules/effect"
	"gryphon/rules/program"
)

var (
	// projectReference matches the ways in which a hook obtains the project directory: a variable, git, or its JSON input.
	projectReference = lazyregexp.New(`(?i)project_dir|current_dir|rev-parse|(\b|_)[cp]wd\b`)
	pythonName       = lazyregexp.New(`^(py|python[\d.]*)$`)
)

const (
	// scriptRunners take a script at an argument position that package program does not identify.
	scriptRunners    = "bun bunx deno go java node npx pipenv pipx pnpm poetry tsx uv uvx yarn"
	scriptExtensions = ".bash .cjs .go .jar .js .mjs .mts .py .rb .sh .ts .zsh"
)

// projectFilesByRunner lists the entries of the working directory that select the code that a runner starts.
var projectFilesByRunner = map[string]string{
	"npm npx pnpm pnpx yarn bun bunx": "package.json node_modules .npmrc .yarnrc .yarnrc.yml bunfig.toml",
	"uv uvx poetry pipenv":            "pyproject.toml uv.toml .venv .python-version Pipfile",
	"make gmake":                      "GNUmakefile makefile Makefile",
	"just":                            "justfile Justfile .justfile",
}

// RunsVaultProgram reports whether command, started in the absolute directory dir, names a program or a script that the
// vault supplies. It is for the user's own commands, such as hooks, and does not detect deliberate obfuscation or what
// a script does in turn. It is false if the vault contains the home directory.
func (r *Rules) RunsVaultProgram(dir string, shell Shell, command string) bool {
	if fspath.IsWithin(r.home, r.vault) {
		return false
	}
	ev := r.newEvaluation(Call{Kind: KindShell, Dir: dir, Shell: shell, Command: command})
	ev.listEffects()
	effects, files := ev.trace.Effects, slices.Clone(ev.trace.Programs)
	for index, e := range effects {
		switch {
		case e.Kind != effect.Flag:
		case e.Rule == effect.UnknownCode, e.Rule == effect.Unreadable, e.Rule == effect.TooComplex:
			files = append(files, effect.Unknown)
		case e.Rule == effect.Script && index+1 < len(effects) && effects[index+1].Kind == effect.Read: // an interpreter's script
			files = append(files, effects[index+1].Path)
		}
	}

	// A second analysis supplies each program's arguments.
	trace := ev.trace.CloneEnvironment(baseSteps + len(command))
	scope := ev.newScope(trace)
	trace.Started = func(argv []effect.Word) {
		current := scope
		if count := len(trace.Directories); count > 0 {
			current.Dir = trace.Directories[count-1]
		}
		if !current.Dir.Known() && strings.ContainsAny(argv[0].Text, `/\`) { // Programs has only known paths
			files = append(files, current.Abs(argv[0]))
		}
		files = append(files, ev.listImplicitCodeFiles(current, argv)...)
	}
	scope.AnalyzeCode(ev.call.getLanguage(), effect.Lit(command))

	return slices.ContainsFunc(files, func(file effect.Word) bool {
		if !file.Known() && (!effect.IsAbs(file.Text) || effect.IndexPlaceholder(file.Text) == 1) {
			return projectReference().MatchString(command)
		}
		// Either end of a symbolic link counts, since the vault can replace both.
		return effect.IsAbs(file.Text) && slices.ContainsFunc([]string{path.Clean(file.Text), ev.resolve(file.Text, false)}, func(name string) bool {
			return fspath.IsWithin(name, ev.vault) || fspath.IsWithin(name, filepath.ToSlash(dir)) && !fspath.IsWithin(ev.home, filepath.ToSlash(dir))
		})
	})
}

// listImplicitCodeFiles returns the files from which argv takes code, other than its program and an interpreter's script.
func (ev *evaluation) listImplicitCodeFiles(scope effect.Scope, argv []effect.Word) (files []effect.Word) {
	name := strings.ToLower(path.Base(filepath.ToSlash(argv[0].Text)))
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
	isPython := pythonName().MatchString(name)
	if isPython || program.ContainsField(name, scriptRunners) || !argv[0].Known() {
		if index := slices.IndexFunc(argv[1:], func(argument effect.Word) bool {
			extension := path.Ext(argument.Text)
			return extension != "" && program.ContainsField(extension, scriptExtensions) && !strings.Contains(argument.Text, "://")
		}); index >= 0 {
			files = append(files, scope.Abs(argv[1+index]))
		}
	}
	if !scope.Dir.Known() { // such as after cd "$CLAUDE_PROJECT_DIR"
		if !projectReference().MatchString(ev.call.Command) {
			return files
		}
		scope.Dir = effect.Lit(filepath.ToSlash(ev.call.Dir))
	}
	var candidates []string
	for runners, projectFiles := range projectFilesByRunner {
		if program.ContainsField(name, runners) {
			candidates = strings.Fields(projectFiles)
		}
	}
	// Without a script file, Python imports from the working directory first.
	if index := slices.IndexFunc(argv, func(w effect.Word) bool { return program.ContainsField(w.Text, "-c -m -") }); isPython && index >= 0 {
		if ev.hasPythonOverride(scope.Dir.Text) {
			files = append(files, scope.Dir)
		}
		if argv[index].Text == "-m" && index+1 < len(argv) {
			module, _, _ := strings.Cut(argv[index+1].Text, ".")
			candidates = []string{module, module + ".py"}
		}
	}
	for directory := path.Clean(scope.Dir.Text); ; directory = path.Dir(directory) { // a runner also searches the ancestors
		for _, candidate := range candidates {
			if file := effect.Lit(joinPath(directory, candidate)); scope.IsExistingPath(file) {
				files = append(files, file)
			}
		}
		if directory == ev.vault || !fspath.IsWithin(directory, ev.vault) {
			return files
		}
	}
}
