package powershell

import (
	"strings"

	"gryphon/rules/effect"
	"gryphon/rules/program"
)

// Cmdlets that reach beyond files. Those not listed are evaluated by their verb and noun; see call.unknownCmdlet.
func systemCmdlets() []cmdlet {
	return []cmdlet{
		{names: "invoke-expression iex", ruleID: effect.UnknownCode, run: invokeExpression},
		{names: "invoke-history ihy r trace-command trcm show-command shcm set-psbreakpoint sbp register-engineevent register-objectevent " +
			"register-argumentcompleter", ruleID: effect.UnknownCode},
		{names: "add-type", params: "assemblyname|an= typedefinition=!inline-code memberdefinition=!inline-code path=!script language= name= namespace= passthru",
			positional: "typedefinition", gives: givesNothing, changes: true, run: func(c *invocation) {
				c.loads(c.bound["assemblyname"], "system.", "microsoft.visualbasic", "presentation")
			}},
		{names: "import-module ipmo", params: "name= scope= force global disablenamechecking passthru", positional: "name", piped: "name", gives: givesNothing, changes: true,
			run: func(c *invocation) { c.loads(c.bound["name"], "microsoft.powershell.") }},
		{names: "new-module nmo add-pssnapin asnp invoke-pester invoke-psake invoke-build update-typedata update-formatdata ise powershell_ise", ruleID: effect.Script},
		{names: "set-alias sal new-alias nal import-alias ipal remove-alias new-psdrive ndr mount remove-psdrive rdr", ruleID: effect.Environment},
		{names: "start-process saps start", positional: "filepath argumentlist", gives: givesNothing, changes: true, run: startProcess,
			params: "filepath|path= argumentlist|args= workingdirectory= verb= wait nonewwindow|nnw passthru windowstyle= loaduserprofile|lup usenewenvironment " +
				"credential|runas=!privilege environment=!environment redirectstandardinput|rsi=read redirectstandardoutput|rso=write redirectstandarderror|rse=write"},
		{names: "invoke-cimmethod icim invoke-wmimethod iwmi", ruleID: effect.InlineCode},

		{names: "invoke-webrequest iwr curl wget invoke-restmethod irm", ruleID: effect.Network, unix: true},
		{names: "start-bitstransfer send-mailmessage test-connection test-netconnection tnc resolve-dnsname test-wsman new-webserviceproxy enter-pssession etsn " +
			"new-pssession nsn connect-pssession cnsn import-pssession ipsn invoke-sqlcmd find-module find-package find-script find-psresource update-help " +
			"save-help fdres pbres rcsn out-printer lp", ruleID: effect.Network},
		{names: "install-module inmo install-package install-script install-psresource isres udres usres svres update-module upmo add-appxpackage", ruleID: effect.Install},

		{names: "stop-process spps kill debug-process stop-computer restart-computer", ruleID: effect.StopProcess},
		{names: "start-service sasv stop-service spsv", ruleID: effect.Service},
		{names: "format-volume clear-disk initialize-disk mount-diskimage", ruleID: effect.Disk},
		{names: "set-acl unblock-file", ruleID: effect.Permissions},
		{names: "set-executionpolicy enable-psremoting add-computer remove-computer rename-computer", ruleID: effect.Privilege},
		{names: "set-ciminstance scim new-ciminstance ncim remove-ciminstance rcim set-wmiinstance swmi remove-wmiobject rwmi", ruleID: effect.System},
		{names: "get-credential convertfrom-securestring unprotect-cmsmessage export-pfxcertificate get-bitlockervolume", ruleID: effect.SecretStore},
		{names: "get-ciminstance gcim get-wmiobject gwmi get-cimclass gcls get-winevent get-eventlog get-counter", params: "computername|cn|cimsession=!network",
			changes: true, lenient: true},
	}
}

func invokeExpression(c *invocation) {
	for _, it := range c.args.all().or(c.input).items {
		switch {
		case strings.Contains(it.Text, effect.Decoded):
			c.Flag(effect.Encoded, "")
		case c.piped:
			c.Flag(effect.PipeToShell, c.name)
		}
		if it.Known() { // for the more telling reason, and in case this rule is off
			c.eachDir(func(s effect.Scope) { s.AnalyzeCode(effect.PowerShell, it.word) })
		}
	}
}

// loads flags any module or assembly whose name does not start with one of the system's prefixes.
func (c *invocation) loads(names value, prefixes ...string) {
	for _, it := range names.items {
		builtIn := program.HasAnyPrefix(strings.ToLower(it.Text), prefixes...)
		if !builtIn || !it.Known() || strings.ContainsAny(it.Text, `/\`) || program.ContainsField(strings.ToLower(it.Text[strings.LastIndexByte(it.Text, '.')+1:]), "dll ps1 psm1 psd1 exe") {
			c.Flag(effect.Script, it.String())
		}
	}
}

// eachDir calls do with the scope of a program started from each possible location.
func (r *analyzer) eachDir(do func(effect.Scope)) {
	for _, dir := range r.dirs.items {
		s := r.Scope
		if _, _, elsewhere := cutDrive(dir.Text); !elsewhere {
			s.Dir = dir.word
		}
		do(s)
	}
}

func (c *invocation) start(target word, args []word) {
	c.eachDir(func(s effect.Scope) { program.StartWindows(s, append([]word{target}, args...)) })
}

func startProcess(c *invocation) {
	if verb := fieldName(c.bound["verb"]); c.given("verb") && !program.ContainsField(verb, "open edit explore") {
		c.Flag(effect.Privilege, c.name+" -Verb "+word{Text: verb}.String())
	}
	location := c.dirs
	c.moveTo(c.bound["workingdirectory"], true)
	args := c.bound["argumentlist"]
	lines := args.words()
	if args.loose && args.isList() {
		lines = append(lines, value{items: args.items}.words()...)
	}
	for _, target := range c.bound["filepath"].or(c.bound["literalpath"]).items {
		for _, line := range lines {
			c.start(target.word, program.SplitCommandLine(line))
		}
	}
	c.dirs = location
}
