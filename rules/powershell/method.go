package powershell

import (
	"strings"

	"gryphon/internal/base/collections"
	"gryphon/rules/effect"
	"gryphon/rules/program"
)

// fileMethods gives what a method of a file or directory object does to it.
var fileMethods = map[string]string{
	"delete": "delete", "opentext": "read", "openread": "read", "appendtext": "write", "openwrite": "write",
	"createtext": "empty", "create": "empty", "open": "empty", "encrypt": "write", "decrypt": "write", "refresh": "stat",
}

// methodDangers gives the rule for well-known methods of any object.
var methodDangers = map[string]effect.Rule{
	"downloadfile": effect.Network, "downloadstring": effect.Network, "downloaddata": effect.Network, "uploadfile": effect.Network,
	"uploadstring": effect.Network, "kill": effect.StopProcess, "terminate": effect.StopProcess, "closemainwindow": effect.StopProcess,
	"setaccesscontrol": effect.Permissions, "setvalue": effect.Registry, "deletesubkeytree": effect.Registry, "uninstall": effect.Install,
	"getnetworkcredential": effect.SecretStore, "invokescript": effect.UnknownCode, "expandstring": effect.UnknownCode,
}

// call runs a method of an object.
func (c *member) call() value {
	switch {
	case c.name == "foreach" || c.name == "where":
		out := c.applyEach(c.arg(0), c.owner, c.args[min(1, len(c.args)):])
		if c.name == "where" {
			return c.owner.loosened()
		}
		return out
	case c.name == "invoke" || c.name == "invokereturnasis":
		args := arguments{list: collections.Map(c.args, func(arg value) argument { return argument{value: arg} })}
		return c.owner.each(func(it item) value {
			if it.kind != kindScript {
				c.Flag(effect.UnknownCode, ".Invoke()")
				return unknown
			}
			return c.invoke(it.script, args, unknown)
		})
	case program.ContainsField(c.name, "add addrange enqueue push insert set_item") && (c.owner.added != nil || c.owner.hasKind(kindTable)):
		c.store(c.owner, fieldName(c.arg(0)), c.arg(max(0, len(c.args)-1)))
		return number
	case program.ContainsField(c.name, sameMethods):
		return c.owner.loosened()
	case program.ContainsField(c.name, testMethods):
		return number
	}
	if len(c.owner.items) == 0 {
		c.owner = unknown // a list that looks empty from here may not be
	}
	return c.owner.each(c.callOn)
}

// applyEach is ForEach-Object, which takes script blocks or the name of a member.
func (c *member) applyEach(action, input value, args []value) value {
	out := c.runScripts(action, input)
	for _, it := range action.items {
		key := fieldName(one(it))
		switch {
		case it.kind == kindScript:
		case it.kind == kindType:
			out = out.or(c.convert(c.at, it.Text, input))
		case key == anyKey || strings.ContainsAny(key, "*?["):
			c.Flag(effect.UnknownCode, "the member "+it.String())
		case len(args) > 0 && program.ContainsField(key, fileAttributes):
			c.eachPath(input, false, func(p drivePath) { c.touch(p, "write") })
		case len(args) > 0, fileMethods[key] != "", methodDangers[key] != "", program.ContainsField(key, "invoke stop start tostring tolower toupper trim"):
			out = out.or((&member{analyzer: c.analyzer, at: c.at, owner: input, name: key, args: args}).call())
		default:
			out = out.or(property(input, key))
		}
	}
	return out.loosened()
}

func (c *member) callOn(it item) value {
	self := one(it)
	if role := fileMethods[c.name]; role != "" && (it.kind == kindFile || role != "stat") {
		c.paths(self, func(p drivePath) { c.touch(p, role) })
		return unknown
	}
	switch {
	case c.name == "copyto" || c.name == "moveto":
		send := c.Copy
		if c.name == "moveto" {
			send = c.getMoveFunc(len(c.args) > 1 && fieldName(c.arg(1)) != "false")
		}
		c.paths(c.arg(0), func(to drivePath) { c.transfer(c.resolvePaths(self, false), file(to.qualified()), send) })
	case program.ContainsField(c.name, "getfiles getdirectories enumeratefiles enumeratedirectories getfilesysteminfos"):
		var found value
		c.paths(self, func(p drivePath) {
			found = found.or(c.children(p, listing{filter: c.arg(0), recurse: len(c.args) > 1, files: strings.HasSuffix(c.name, "files")}))
		})
		return found
	case c.name == "save" && len(c.args) > 0:
		c.applyRoles("write")
	case c.name == "load":
		c.readSource(c.arg(0))
	case c.name == "tostring" && len(c.args) > 0:
		return c.arg(0).each(func(style item) value { return styledAs(it, style.word) })
	case c.name == "tostring":
		return text(it.word)
	case strings.HasPrefix(c.name, "tolower"):
		return text(it.With(strings.ToLower(it.Text)))
	case strings.HasPrefix(c.name, "toupper"):
		return text(it.With(strings.ToUpper(it.Text)))
	case c.name == "replace":
		return c.substitute(self, c.arg(0), c.arg(1), false)
	case c.name == "split":
		separator, _ := c.arg(0).single()
		return c.split(self, separator)
	case program.ContainsField(c.name, textMethods):
		return c.cut(it)
	case program.ContainsField(c.name, dateMethods):
		return date
	case c.name == "getstring" && c.arg(0).has(literal(effect.Decoded).items[0]):
		return literal(effect.Decoded)
	case program.ContainsField(c.name, "start stop") && it.kind != kindNumber: // a service or a process, as opposed to a stopwatch
		c.Flag(effect.Service, "."+c.name+"()")
	case c.name == "write" || c.name == "writeline":
		if !c.arg(0).blank() {
			c.unwritten = nil
		}
	case program.ContainsField(c.name, plainMethods), c.name == "add":
	case methodDangers[c.name] != "":
		c.Flag(methodDangers[c.name], "."+c.name+"()")
	default:
		c.Flag(effect.InlineCode, "."+word{Text: c.name}.String()+"()")
	}
	return unknown
}

// readSource reads a file or a URL.
func (c *member) readSource(sources value) {
	for _, it := range sources.items {
		if strings.Contains(it.Text, "://") {
			c.Flag(effect.Network, it.String())
		} else {
			c.paths(one(it), func(p drivePath) { c.touch(p, "read") })
		}
	}
}

// cut is for the methods that give a part of a string, or the string with a little more.
func (c *member) cut(it item) value {
	start, hasStart := integer(c.arg(0))
	switch {
	case c.name == "trim" && len(c.args) == 0:
		return text(it.With(strings.TrimSpace(it.Text)))
	case !it.Known() || it.kind != kindText:
		if c.name == "insert" {
			return piece(it.word).or(c.arg(1).pieces())
		}
		return piece(it.word)
	case c.name == "substring" && hasStart && start <= len(it.Text):
		rest := it.Text[start:]
		if length, ok := integer(c.arg(1)); ok && length <= len(rest) {
			return literal(rest[:length])
		} else if len(c.args) == 1 {
			return literal(rest)
		}
	case strings.HasPrefix(c.name, "pad") && !strings.ContainsAny(fieldName(c.arg(1)), `./\`):
		return one(it).or(piece(it.word))
	}
	return unknown
}
