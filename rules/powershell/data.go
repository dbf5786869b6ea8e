package powershell

import (
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/powershell/syntax"
)

// Cmdlets that work on objects, variables and the screen.
func dataCmdlets() []cmdlet {
	return []cmdlet{
		{names: "foreach-object foreach %", positional: "process argumentlist", gives: givesNothing, run: forEachObject,
			params: "process|membername|parallel=code begin= end= remainingscripts= argumentlist|args=code inputobject= throttlelimit= timeoutseconds= asjob usenewrunspace"},
		{names: "where-object where ?", gives: givesInput, run: whereObject},
		{names: "select-object select", positional: "property", gives: givesInput, run: selectObject,
			params: "property=code expandproperty= excludeproperty= first= last= skip= skiplast= index= skipindex= unique caseinsensitive wait inputobject="},
		{names: "sort-object sort get-unique gu", params: "inputobject=", lenient: true, gives: givesInput},
		{names: "get-random get-securerandom", params: "inputobject= count= minimum= maximum= setseed= shuffle", positional: "inputobject", gives: givesInput, run: func(c *invocation) {
			if !c.piped && !c.given("inputobject") {
				c.out = number
			}
		}},
		{names: "group-object group", params: "property=code noelement ashashtable|aht asstring casesensitive culture= inputobject=", positional: "property", run: groupObject},
		{names: "write-output write echo", gives: givesNothing, run: func(c *invocation) {
			if c.out = c.args.all(); c.piped {
				c.out = c.input
			}
		}},
		{names: "write-host write-verbose write-debug write-warning write-error write-information write-progress out-host oh out-null out-default " +
			"clear-host cls clear start-sleep sleep set-strictmode wait-job wjb stop-transcript", gives: givesNothing},
		{names: "measure-object measure new-timespan new-guid", gives: givesName},
		{names: "format-table ft format-list fl format-wide fw format-custom fc out-string oss compare-object compare diff join-string get-member gm " +
			"convertto-json convertfrom-json convertto-csv convertfrom-csv convertto-html convertto-xml convertfrom-stringdata convertfrom-string cfs " +
			"convert-string convertto-clixml convertfrom-clixml convertfrom-yaml convertto-yaml get-error get-culture get-uiculture get-timezone get-host " +
			"gerr gtz get-verb get-uptime get-psdrive gdr get-psprovider get-executionpolicy get-alias gal get-command gcm get-module gmo get-typedata"},
		{names: "get-help help man", changes: true},
		{names: "out-gridview ogv read-host pause get-clipboard gcb get-history ghy history h get-job gjb receive-job rcjb remove-job rjb stop-job spjb " +
			"get-process gps ps get-service gsv get-computerinfo gin get-hotfix clear-history clhy remove-module rmo set-psreadlineoption",
			params: "computername|cn=!network", changes: true, lenient: true},
		{names: "set-clipboard scb", params: "path=read value= append ashtml passthru asosc52", positional: "value", gives: givesNothing, changes: true},
		{names: "get-date", params: "date|lastwritetime= format= uformat= year= month= day= hour= minute= second= millisecond= displayhint= asutc unixtimeseconds=",
			positional: "date", run: getDate},
		{names: "add-member", params: "membertype|type= name= value= secondvalue= notepropertyname= notepropertyvalue= notepropertymembers= typename= inputobject= force passthru",
			positional: "membertype name value", gives: givesInput, run: addMember},
		{names: "new-object", params: "typename= argumentlist|args= property= comobject=!inline-code strict", positional: "typename argumentlist", run: newObject},
		{names: "measure-command", params: "expression= inputobject=", positional: "expression", gives: givesName},
		{names: "invoke-command icm start-job sajb start-threadjob", positional: "scriptblock", changes: true, run: invokeCommand,
			params: "scriptblock|command=code argumentlist|args= inputobject= nonewscope name= throttlelimit= initializationscript= filepath=!script " +
				"workingdirectory=!unknown-target credential=!privilege computername|cn|session|hostname|connectionuri|vmname|containerid=!network"},

		{names: "set-variable sv set new-variable nv", params: "name= value= include= exclude= scope= option= description= visibility= force passthru", positional: "name value", piped: "value",
			gives: givesNothing, run: func(c *invocation) { c.assignNamed(c.bound["name"], c.bound["value"]) }},
		{names: "clear-variable clv remove-variable rv", params: "name= scope= force passthru", positional: "name", gives: givesNothing,
			run: func(c *invocation) { c.assignNamed(c.bound["name"], literal("")) }},
		{names: "get-variable gv", params: "name= scope= valueonly include= exclude=", positional: "name", changes: true, run: getVariable},
	}
}

func forEachObject(c *invocation) {
	action := c.bound["process"]
	var args []value
	for _, it := range c.bound["argumentlist"].items {
		if it.kind == kindScript && action.hasKind(kindScript) {
			action = action.then(one(it))
		} else {
			args = append(args, one(it))
		}
	}
	c.out = (&member{analyzer: c.analyzer, at: c.at}).applyEach(action, c.input, args)
	for _, key := range [...]string{"begin", "end", "remainingscripts"} {
		c.out = c.out.or(c.bound[key])
	}
}

func whereObject(c *invocation) {
	args := c.at.Kids[1:]
	switch {
	case len(args) == 3 && args[0].Kind == syntax.Bare && args[1].Kind == syntax.Parameter:
		c.out = narrow(c.out, args[0].Text, args[1].Text, args[2])
	case len(args) == 1 && args[0].Kind == syntax.Script && len(args[0].Kids) == 1 && len(args[0].Kids[0].Kids) == 1:
		c.out = narrowBy(c.out, args[0].Kids[0].Kids[0])
	}
}

// narrowBy looks for comparisons of $_'s name that must all hold.
func narrowBy(files value, test *syntax.Node) value {
	if test.Kind != syntax.Binary {
		return files
	}
	subject, first, rest := test.Kids[0], test.Kids[1], test.Kids[2:]
	for _, op := range rest {
		if op.Text != "and" {
			return files
		}
	}
	if subject.Kind == syntax.Access && len(subject.Kids) == 2 && subject.Kids[0].Text == "_" && subject.Kids[1].Kind == syntax.Member {
		files = narrow(files, subject.Kids[1].Kids[0].Text, first.Text, first.Kids[0])
	}
	for _, op := range test.Kids[1:] {
		if op.Text == "and" {
			files = narrowBy(files, op.Kids[0])
		}
	}
	return files
}

func selectObject(c *invocation) {
	properties := c.bound["property"]
	c.runScripts(properties, c.input)
	if c.given("expandproperty") {
		c.out = property(c.input, fieldName(c.bound["expandproperty"])).loosened()
	} else if properties.hasKind(kindTable) || properties.hasKind(kindScript) {
		c.out = c.out.or(unknown) // a calculated property may take any name
	}
}

func groupObject(c *invocation) {
	key := c.bound["property"]
	names := c.runScripts(key, c.input)
	if !key.hasKind(kindScript) {
		names = property(c.input, fieldName(key))
	}
	if !c.given("ashashtable") {
		c.out = c.object(map[string]value{"group": c.input.loosened(), "name": names, "count": number})
	}
}

func getDate(c *invocation) {
	c.out = date
	if c.given("format") {
		c.out = c.bound["format"].each(func(style item) value { return styledAs(date.items[0], style.word) })
	}
	if c.given("uformat") {
		c.out = c.bound["uformat"].each(func(style item) value {
			parts := strings.Split(style.Text, "%")
			for i := 1; i < len(parts); i++ {
				parts[i] = effect.AnyFileName + parts[i][min(1, len(parts[i])):]
			}
			return literal(strings.Join(parts, ""))
		})
	}
}

func addMember(c *invocation) {
	var all value
	for _, key := range [...]string{"name", "value", "notepropertyvalue"} {
		all = all.or(c.bound[key])
	}
	if c.input.hasKind(kindFile) && c.given("force") || c.given("notepropertymembers") {
		c.Flag(effect.InlineCode, c.name) // it could redefine a file's path
	}
	c.store(value{items: c.input.items}, anyKey, all)
}

func newObject(c *invocation) {
	if c.given("comobject") {
		return
	}
	m := &member{analyzer: c.analyzer, at: c.at, owner: c.bound["typename"], name: "new"}
	if args := c.bound["argumentlist"]; args.loose {
		m.args = []value{args}
	} else {
		m.args = collections.Map(args.items, one)
	}
	if c.out = m.callStatic(); c.given("property") {
		c.out = c.bound["property"]
	}
}

func invokeCommand(c *invocation) {
	args := arguments{open: c.bound["argumentlist"].loose}
	for _, it := range c.bound["argumentlist"].items {
		args.list = append(args.list, argument{value: one(it)})
	}
	for _, it := range c.bound["scriptblock"].items {
		if it.kind == kindScript {
			c.out = c.out.or(c.invoke(it.script, args, c.input))
		} else {
			c.Flag(effect.UnknownCode, c.name)
		}
	}
}

// getVariable gives objects through which a variable can be set, so each may hold anything afterwards.
func getVariable(c *invocation) {
	for _, it := range c.bound["name"].items {
		if c.out = c.out.or(c.get(it.Text)); !c.given("valueonly") && it.Known() {
			if _, key := splitVariable(it.Text); c.variables[key].items != nil {
				c.set(key, unknown)
			}
		}
	}
}
