package powershell

import (
	"slices"
	"strings"
	"sync"

	"gryphon/rules/effect"
	"gryphon/rules/powershell/syntax"
	"gryphon/rules/program"
)

// cmdlet describes commands that treat their parameters alike. Adding one is adding a spec.
type cmdlet struct {
	names string // lower-case and separated by spaces, aliases included

	// params lists the parameters, which may be abbreviated. The first spelling
	// is the key in call.bound. A spec that lists none takes any.
	//
	//	recurse|r         a switch
	//	encoding=         takes a value, which is only text
	//	path=read         takes paths in this role (see analyzer.touch)
	//	session=!network  raises this effect.Rule when given
	//
	// "path" and "filepath" take wildcards, and bring "literalpath" with them.
	params     string
	positional string // the parameters that bare arguments fill, in order
	piped      string // the parameter that the pipeline fills

	ruleID  effect.Rule
	changes bool // it is not read-only, though it names no path
	unix    bool // away from Windows, its short names are the usual programs
	lenient bool // params lists only those that matter
	gives   output
	run     func(*invocation)
}

// output is what a cmdlet writes to the pipeline, unless run says otherwise.
type output uint8

const (
	givesUnknown output = iota
	givesNothing
	givesInput // some of its input, in any order
	givesName  // text that cannot be a path, such as a number
)

const commonParameters = "verbose|vb debug|db erroraction|ea= warningaction|wa= informationaction|infa= progressaction|proga= outbuffer|ob= " +
	"errorvariable|ev= warningvariable|wv= informationvariable|iv= outvariable|ov= pipelinevariable|pv= whatif|wi confirm|cf usetransaction|usetx"

var (
	indexOnce sync.Once
	byName    map[string]*cmdlet
)

// lookup also knows that PowerShell tries "Get-" before a name that it cannot find.
func lookup(name string) *cmdlet {
	indexOnce.Do(func() {
		byName = make(map[string]*cmdlet, 1024)
		for _, specs := range [][]cmdlet{fileCmdlets(), dataCmdlets(), systemCmdlets()} {
			for i := range specs {
				for name := range strings.FieldsSeq(specs[i].names) {
					byName[name] = &specs[i]
				}
			}
		}
	})
	if spec := byName[name]; spec != nil || program.Known(name) {
		return spec
	}
	return byName["get-"+name]
}

var parsedParameters sync.Map // *cmdlet → []program.Option

func getParameters(spec *cmdlet) []program.Option {
	if cached, ok := parsedParameters.Load(spec); ok {
		return cached.([]program.Option)
	}
	params := program.ParseOptions(spec.params + " " + commonParameters)
	for _, param := range params {
		if takesWildcards(param.Names[0]) {
			param.Names, param.ValueCount = []string{"literalpath", "lp", "pspath"}, 1
			params = append(params, param)
		}
	}
	parsedParameters.Store(spec, params)
	return params
}

func takesWildcards(key string) bool { return key == "path" || key == "filepath" }

// bind matches the arguments to the parameters, and returns a parameter that the spec does not list.
func (c *invocation) bind(spec *cmdlet, params []program.Option) (stray string) {
	c.bound = map[string]value{}
	var bare []value
	args := c.args.list
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg.name == "" {
			if s, _ := arg.single(); s != "--" {
				bare = append(bare, arg.value)
				continue
			}
			for _, rest := range args[i+1:] {
				bare = append(bare, arguments{list: []argument{rest}}.all())
			}
			break
		}
		param := program.FindOption(params, strings.ToLower(arg.name), true)
		switch {
		case param == nil:
			stray = arg.name
			c.bound[anyKey] = c.bound[anyKey].then(arg.value)
			continue
		case arg.attached:
		case param.ValueCount == 0:
			arg.value = literal("true")
		case i+1 < len(args) && args[i+1].name == "":
			i++
			arg.value = args[i].value
		}
		c.bound[param.Names[0]] = c.bound[param.Names[0]].then(arg.value)
	}
	last := anyKey
	for key := range strings.FieldsSeq(spec.positional) {
		if len(bare) > 0 && !c.given(key) {
			c.bound[key], bare, last = bare[0], bare[1:], key
		}
	}
	for _, v := range bare { // most cmdlets fail here, but some take all that remains
		c.bound[last] = c.bound[last].then(v)
	}
	if c.piped && spec.piped != "" && !c.given(spec.piped) {
		c.bound[spec.piped] = c.input
	}
	return stray
}

func (c *invocation) given(key string) bool {
	_, ok := c.bound[key]
	if !ok && takesWildcards(key) {
		_, ok = c.bound["literalpath"]
	}
	return ok
}

// on reports whether a switch is surely set, and maybeOn whether it could be.
func (c *invocation) on(key string) bool { return fieldName(c.bound[key]) == "true" }

func (c *invocation) maybeOn(key string) bool {
	return c.given(key) && fieldName(c.bound[key]) != "false"
}

// paths returns the places that the path parameters name.
func (c *invocation) paths() []drivePath {
	return slices.Concat(c.resolvePaths(c.bound["path"], true), c.resolvePaths(c.bound["filepath"], true), c.resolvePaths(c.bound["literalpath"], false))
}

func (c *invocation) follow(spec *cmdlet) {
	params := getParameters(spec)
	stray := c.bind(spec, params)
	if c.meansProgram() || spec.unix && program.Known(c.name) && (stray != "" || slices.ContainsFunc(c.args.list, isLongOption)) {
		c.external(word{Text: c.name})
		stray = ""
	}
	if spec.params != "" && spec.ruleID == "" && (stray != "" || c.args.open) && !spec.lenient {
		c.Flag(effect.Unreadable, "the parameters of "+c.name)
	}
	if spec.ruleID != "" {
		c.Flag(spec.ruleID, c.name)
	}
	c.MayHaveSideEffects = c.MayHaveSideEffects || spec.changes
	if input, ok := c.bound["inputobject"]; ok {
		c.input = input
	} else if !c.piped {
		c.input = unknown
	}
	c.applyParameters(spec, params)
	c.out = c.out.or([...]value{givesUnknown: unknown, givesNothing: {}, givesInput: c.input.loosened(), givesName: name}[spec.gives])
	if spec.run != nil {
		spec.run(c)
	}
	if c.maybeOn("passthru") {
		for _, p := range c.paths() {
			c.out = c.out.or(file(p.qualified()))
		}
		c.out = c.out.or(unknown)
	}
	for _, key := range [...]string{"outvariable", "pipelinevariable"} {
		c.assignNamed(c.bound[key], c.out.loosened())
	}
	for _, key := range [...]string{"errorvariable", "warningvariable", "informationvariable"} {
		c.assignNamed(c.bound[key], unknown)
	}
}

// meansProgram is for the aliases that only some versions of PowerShell have, used as the program of that name would be.
func (c *invocation) meansProgram() bool {
	if len(c.args.list) == 0 {
		return false
	}
	first := c.args.list[0]
	switch c.name {
	case "sc":
		return program.ContainsField(fieldName(first.value), "create delete config start stop pause continue failure sdset description")
	case "sort":
		return !c.piped && !c.given("inputobject") || slices.ContainsFunc(c.args.list, func(arg argument) bool { return arg.name == "o" })
	case "diff":
		return !c.piped && first.node != nil && first.node.Kind == syntax.Bare
	}
	return false
}

func isLongOption(arg argument) bool {
	s, _ := arg.single()
	return len(s) > 2 && strings.HasPrefix(s, "--")
}

func (c *invocation) applyParameters(spec *cmdlet, params []program.Option) {
	c.runScripts(c.bound[anyKey], c.input)
	for _, param := range params {
		key := param.Names[0]
		v, ok := c.bound[key]
		if !ok {
			continue
		}
		if param.RuleID != "" {
			c.Flag(param.RuleID, c.name+" -"+key)
		}
		if param.Role == "code" { // left to spec.run
			continue
		}
		// A block in place of a value computes it from each object in the pipeline.
		if computed := c.runScripts(v, c.input); v.hasKind(kindScript) && (key != spec.piped || !c.piped) {
			c.bound[key], v = computed, computed
		}
		if param.Role != "" {
			c.eachPath(v, takesWildcards(key), func(p drivePath) { c.touch(p, param.Role) })
		}
	}
}

// Verbs by what they promise. A cmdlet with any other of the standard verbs changes something.
const (
	lookingVerbs  = "get test find search select show measure compare convert convertfrom convertto format group out read resolve split join sort write wait"
	networkVerbs  = "connect disconnect send receive publish sync ping request"
	installVerbs  = "install uninstall update save"
	changingVerbs = "add approve assert backup block build checkpoint clear close complete compress confirm copy debug deny deploy disable dismount edit " +
		"enable enter exit expand export grant hide import initialize invoke limit lock merge mount move new open optimize pop protect push redo register " +
		"remove rename repair reset resize restart restore resume revoke set start step stop submit suspend switch trace unblock undo unlock unprotect " +
		"unpublish unregister use watch"
)

// nounDangers gives the rule for changing what a noun starts with.
var nounDangers = []struct {
	prefixes string
	rule     effect.Rule
}{
	{"scheduled job", effect.Schedule},
	{"service", effect.Service},
	{"disk partition volume bitlocker vhd storage physicaldisk virtualdisk", effect.Disk},
	{"local aduser adgroup adaccount", effect.Privilege},
	{"secret storedcredential pfx", effect.SecretStore},
	{"appx module package psresource script winget windowsfeature windowsoptional windowscapability psrepository", effect.Install},
	{"az aws s3 ec2 mg pnp spo exo ssh sftp scp ftp pssession cimsession smb bits vpn", effect.Network},
	{"ntfs acl", effect.Permissions},
}

func looksLikeCmdlet(name string) bool {
	verb, noun, ok := strings.Cut(name, "-")
	return ok && !strings.ContainsAny(noun, `./\`) && effect.IndexPlaceholder(noun) < 0 &&
		(program.ContainsField(verb, lookingVerbs) || program.ContainsField(verb, networkVerbs) || program.ContainsField(verb, installVerbs) || program.ContainsField(verb, changingVerbs))
}

// unknownCmdlet goes by the verb. One that only looks is routine, like an unknown program.
func (c *invocation) unknownCmdlet() {
	c.MayHaveSideEffects, c.out = true, unknown
	all := c.args.all()
	c.runScripts(all, c.input.or(unknown))
	verb, noun, _ := strings.Cut(c.name, "-")
	var rule effect.Rule
	for _, danger := range nounDangers {
		if rule == "" && program.HasAnyPrefix(noun, strings.Fields(danger.prefixes)...) {
			rule = danger.rule
		}
	}
	switch {
	case program.ContainsField(verb, lookingVerbs) && rule != effect.Network && rule != effect.SecretStore:
		for _, it := range all.or(c.input).items {
			if program.ContainsField(strings.ToLower(it.Text), "-computername -cimsession -cn") {
				c.Flag(effect.Network, c.name)
			}
			if it.kind == kindFile || it.kind == kindText && len(it.Text) < maxText/4 && !strings.HasPrefix(it.Text, "-") {
				c.eachPath(one(it), true, c.mention)
			}
		}
	case rule != "":
		c.Flag(rule, c.name)
	case program.ContainsField(verb, networkVerbs):
		c.Flag(effect.Network, c.name)
	case program.ContainsField(verb, installVerbs):
		c.Flag(effect.Install, c.name)
	default:
		c.Flag(effect.System, c.name)
	}
}

func (c *invocation) mention(p drivePath) {
	if p.drive == "" {
		c.PassToUnknownProgram(p.path)
	}
}
