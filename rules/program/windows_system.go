package program

import (
	"slices"
	"strings"

	"gryphon/rules/effect"
)

// Windows programs that change the machine rather than files.
var windowsSystemRows = []programSpec{
	slashed(programSpec{names: "reg", ruleID: effect.Registry, subs: []programSpec{
		{names: "query compare", changes: true, run: registryKey},
		{names: "export", operands: "text write", run: registryKey},
		{names: "save", ruleID: effect.SecretStore},
	}}),
	{names: "regedit regedt32 regini setx", raw: true, ruleID: effect.Registry},
	slashed(programSpec{names: "schtasks", options: "create|change|delete|run|end!schedule s=!network", ruleID: effect.Schedule, unless: "query -"}),
	slashed(programSpec{names: "sc", ruleID: effect.Service, subs: []programSpec{{names: "query queryex qc qdescription getdisplayname getkeyname enumdepend", changes: true}}}),
	{names: "nssm winsw", raw: true, ruleID: effect.Service},
	slashed(programSpec{names: "net net1", ruleID: effect.Network, subs: []programSpec{
		{names: "start stop pause continue", ruleID: effect.Service, unless: "-"},
		{names: "user users localgroup group accounts", changes: true, run: func(c *invocation) {
			if len(c.args) > 1 || len(c.parsedOptions) > 0 {
				c.flag(effect.Privilege)
			}
		}},
		{names: "use share", ruleID: effect.Network, unless: "-"},
		{names: "config statistics session help helpmsg", changes: true},
	}}),
	{names: "netsh", raw: true, changes: true, run: netsh},
	{names: "wmic", raw: true, changes: true, run: wmic},
	slashed(programSpec{names: "ipconfig", ruleID: effect.System, unless: "- all displaydns"}),
	slashed(programSpec{names: "tasklist systeminfo driverquery getmac", options: "s=!network", changes: true}),
	{names: "chcp choice ver quser qwinsta winver calc msinfo32", raw: true, changes: true},
	slashed(programSpec{names: "powercfg", ruleID: effect.System, unless: "l list q query a getactivescheme"}),
	slashed(programSpec{names: "tzutil", ruleID: effect.System, unless: "g l"}),
	slashed(programSpec{names: "w32tm", ruleID: effect.System, unless: "query tz"}),
	slashed(programSpec{names: "wevtutil", ruleID: effect.System, subs: []programSpec{{names: "qe el gl gli query-events enum-logs", changes: true}}}),
	slashed(programSpec{names: "doskey subst", ruleID: effect.Environment, unless: "- history"}),
	{names: "bcdedit bcdboot bootrec reagentc secedit auditpol gpupdate sfc pnputil devcon mpcmdrun slmgr winrm fltmc mofcomp sdbinst systemreset wslconfig",
		raw: true, ruleID: effect.System},
	{names: "taskkill tskill pskill logoff tsdiscon psshutdown", raw: true, ruleID: effect.StopProcess},

	{names: "format diskpart mountvol manage-bde defrag diskshadow label recover mbr2gpt bootsect", raw: true, ruleID: effect.Disk},
	slashed(programSpec{names: "vssadmin wbadmin", ruleID: effect.Disk, subs: []programSpec{{names: "list get", changes: true}}}),
	slashed(programSpec{names: "chkdsk", options: "f|r|x|b|spotfix!disk", changes: true}),
	slashed(programSpec{names: "cipher compact", options: "w|e|d|c|u|k|x|rekey|compactos?!disk", changes: true}),

	{names: "cmdkey vaultcmd mimikatz procdump ntdsutil", raw: true, ruleID: effect.SecretStore},
	{names: "bitsadmin certreq tracert pathping nbtstat winrs mstsc plink pscp psftp putty winscp rasdial msedge iexplore", raw: true, ruleID: effect.Network},

	slashed(programSpec{names: "winget choco chocolatey scoop", ruleID: effect.Install, unless: "v version info", subs: []programSpec{
		{names: "list ls which prefix help", changes: true},
		{names: "search show find info outdated status", ruleID: effect.Network},
	}}),
	{names: "msiexec dism wusa cinst cuninst cup", raw: true, ruleID: effect.Install},
}

func registryKey(c *invocation) {
	searches := c.has("f") && slices.ContainsFunc(c.operands, func(w word) bool { return strings.Contains(strings.ToLower(w.Text), "pass") })
	if searches || IsSecretRegistryKey(c.operand(0)) {
		c.flag(effect.SecretStore)
	}
}

// hasAnyArgument reports whether an argument, in lower case, is one of the space-separated words.
func (c *invocation) hasAnyArgument(words string) bool {
	return slices.ContainsFunc(c.args, func(w word) bool { return ContainsField(strings.ToLower(w.Text), words) })
}

func netsh(c *invocation) {
	switch {
	case c.hasAnyArgument("key=clear"):
		c.flag(effect.SecretStore)
	case !c.hasAnyArgument("show") || c.hasAnyArgument("set add delete reset exec -f -r"):
		c.flag(effect.System)
	}
}

func wmic(c *invocation) {
	redirects := slices.ContainsFunc(c.args, func(w word) bool {
		option, value, _ := strings.Cut(strings.ToLower(w.Text), ":")
		return ContainsField(option, "/node /output /append /record") || option == "/format" && !ContainsField(value, "list csv table value")
	})
	switch {
	case c.hasAnyArgument("call create"):
		c.flag(effect.InlineCode)
	case redirects || c.hasAnyArgument("delete set") || !c.hasAnyArgument("get list"):
		c.flag(effect.System)
	}
}
