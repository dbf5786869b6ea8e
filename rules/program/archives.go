package program

import (
	"cmp"
	"slices"
	"strings"

	"gryphon/rules/effect"
)

var archiveRows = []programSpec{
	{names: "tar bsdtar ptar", raw: true, run: tar},
	{names: "zip", run: zip, raw: true},
	{names: "unzip", options: "d= P= x l|t|v|Z|z p|c :!unknown-target", run: func(c *invocation) {
		if c.applyOperands("read"); !c.hasAny("l p") {
			c.NoClobber = c.has("n") || !c.has("o") && !c.Stdin.Piped // else it asks, and takes no input for "none"
			c.extracts(word{Text: c.operand(0)}, c.valueOr("d", here), c.operands[min(1, len(c.operands)):], c.has("x"))
		}
	}},
	{names: "zipinfo zipdetails lsar", operands: "read"},
	{names: "zipgrep", operands: "text read"},
	{names: "7z 7za 7zr 7zz rar unrar", raw: true, run: sevenZip},
	{names: "unar", singleDash: true, options: "o|output-directory=", operands: "read", run: func(c *invocation) { c.Unpack(c.valueOr("o", here)) }},
	{names: "cpio pax ar jar cabextract aunpack atool dtrx ouch", ruleID: effect.UnknownTarget},
	{names: "gzip bzip2 xz lzma pigz pbzip2 compress lzip", options: compressOptions, run: func(c *invocation) { c.compresses(c.has("d"), false) }},
	{names: "gunzip bunzip2 unxz unlzma uncompress unpigz", options: compressOptions, run: func(c *invocation) { c.compresses(true, false) }},
	{names: "zstd unzstd lz4 brotli", options: compressOptions + " o|output=write rm", run: func(c *invocation) { c.compresses(c.has("d") || c.name == "unzstd", !c.has("rm")) }},
	{names: "restic borg duplicity kopia rdiff-backup unison syncthing", ruleID: effect.UnknownTarget},
}

const compressOptions = "c|stdout|to-stdout d|decompress|uncompress k|keep l|list|t|test r|recursive S|suffix= T|threads="

var tarOptions = programSpec{options: "f|file= C|directory|cd= c|create r|append|u|update|A|concatenate delete!delete x|extract|get t|list d|diff|compare O|to-stdout " +
	"i|ignore-zeros G|incremental k|keep-old-files|skip-old-files T|files-from=names X|exclude-from=read exclude= exclude-vcs P|absolute-names h|dereference remove-files recursive-unlink!delete " +
	"I|use-compress-program=helper to-command=!inline-code checkpoint? checkpoint-action=!inline-code F|info-script|new-volume-script=!inline-code rsh-command=!network " +
	"g|listed-incremental=write index-file=write transform|xform|s= one-top-level? strip-components= b|blocking-factor= H|format= N|newer= owner= group= mode= mtime= sort= add-file=tree"}

func tar(c *invocation) {
	// In the old style the letters come first, and their values follow in order.
	if len(c.args) > 0 && !strings.HasPrefix(c.args[0].Text, "-") {
		var args []word
		rest := c.args[1:]
		for _, letter := range c.args[0].Text {
			if args = append(args, word{Text: "-" + string(letter)}); strings.ContainsRune("fCTXIFgbHNs", letter) && len(rest) > 0 {
				args, rest = append(args, rest[0]), rest[1:]
			}
		}
		c.args = append(args, rest...)
	}
	c.parse(&tarOptions)
	c.applyOptions()
	archive, _ := c.value("f")
	if isRemotePath(archive.Text) {
		c.flag(effect.Network)
	}
	// Each -C applies to the names after it, so allow for all of them.
	dirs := []word{here}
	for _, dir := range c.values("C") {
		if dirs = append(dirs, c.In(dirs[len(dirs)-1]).Abs(dir)); !c.ConsumeSteps(len(dirs) + len(c.operands)) {
			return
		}
	}
	if first := slices.IndexFunc(c.args, func(w word) bool { return HasAnyPrefix(w.Text, "-C", "--dir") }); len(dirs) > 1 &&
		(len(c.operands) == 0 || first < slices.Index(c.args, c.operands[0])) {
		dirs = dirs[1:]
	}
	if !c.hasAny("c r") {
		if c.apply("read", archive); c.hasAny("t d O") {
			return
		}
		if top, _ := c.value("one-top-level"); c.hasAny("P transform") || top.Text != "" {
			c.flag(effect.UnknownTarget)
		}
		c.NoClobber = c.has("k")
		for _, dir := range dirs {
			c.extracts(archive, dir, c.operands, c.has("wildcards"))
		}
		return
	}
	c.apply("write", archive)
	filter := excluding(tarExcludes(c))
	if filter.Follow = c.has("h"); c.has("exclude-vcs") {
		filter.Prune = append(filter.Prune, ".git")
	}
	for _, dir := range dirs {
		for _, member := range c.operands {
			if c.In(dir).Read(effect.Below(member, filter)); c.has("remove-files") {
				c.In(dir).Delete(member)
			}
		}
	}
}

// tarExcludes returns the patterns that hold for every member. GNU tar applies one only to the names after it.
func tarExcludes(c *invocation) []string {
	if len(c.operands) == 0 || c.hasAny("anchored no-wildcards") {
		return nil
	}
	leading := invocation{args: c.args[:slices.Index(c.args, c.operands[0])]}
	leading.parse(&tarOptions)
	// One that starts with "./" fits only names that start so.
	onlyHere := !slices.ContainsFunc(c.operands, func(w word) bool { return w.Text != "." && w.Text != "./" })
	return slices.DeleteFunc(leading.texts("exclude"), func(glob string) bool {
		return strings.HasPrefix(glob, "/") || strings.HasPrefix(glob, "./") && !onlyHere
	})
}

func excluding(globs []string) *effect.Filter {
	filter := &effect.Filter{OnlyFiles: true}
	for _, glob := range globs {
		if rest, ok := strings.CutPrefix(glob, "./"); ok {
			glob = "/" + rest
		}
		if !strings.HasSuffix(glob, "/") {
			filter.AddGlob("!"+glob, "")
		}
	}
	return filter
}

// extracts writes the named members into dir, or all of them if none is named for certain.
func (c *invocation) extracts(archive, dir word, members []word, inexact bool) {
	if c.has("strip-components") || c.name == "unzip" && c.hasAny("j L U O I") {
		c.Unpack(dir)
		return
	}
	if len(members) == 0 || inexact {
		if c.hasAny("one-top-level transform P i g G I") { // these rename members, or extract more than a plain listing shows
			archive = word{}
		}
		c.Extract(archive, dir)
		return
	}
	for _, member := range members {
		if i := strings.IndexAny(member.Text, "*?["); i >= 0 {
			member.Text = member.Text[:strings.LastIndexByte(member.Text[:i], '/')+1]
		}
		c.Unpack(effect.Concat(dir, word{Text: "/"}, member))
	}
}

var zipOptions = programSpec{options: "m|move T TT|unzip-command=helper O|out|output-file=write b=into P|password= n= t= @ d|delete!delete sf"}

func zip(c *invocation) {
	var excluded []string
	if i := slices.IndexFunc(c.args, func(w word) bool { return ContainsField(w.Text, "-x --exclude") }); i >= 0 {
		end := i + 1
		for ; end < len(c.args) && !strings.HasPrefix(c.args[end].Text, "-"); end++ {
			glob := c.args[end].Text
			if excluded = append(excluded, glob); !strings.Contains(glob, "/") && !strings.HasPrefix(glob, "*") {
				excluded[len(excluded)-1] = "/" + glob
			}
		}
		c.args = slices.Concat(c.args[:i], c.args[end:])
	}
	if slices.ContainsFunc(c.args, func(w word) bool { return strings.HasPrefix(w.Text, "-TT") }) {
		c.flag(effect.InlineCode)
	}
	c.parse(&zipOptions)
	c.applyOptions()
	if c.applyOperands("write"); len(c.operands) == 0 || c.has("d") {
		return
	}
	members := c.operands[1:]
	if c.has("@") {
		members = slices.Concat(members, c.Stdin.Items())
	}
	for _, member := range members {
		filter := &effect.Filter{Follow: !c.has("y")}
		for _, glob := range excluded {
			if strings.HasSuffix(glob, "*") && c.ConsumeSteps(1) { // only these take in what a directory holds
				filter.AddGlob("!"+glob, member.Text)
			} else {
				filter.Skip = append(filter.Skip, glob)
			}
		}
		if c.Read(effect.Below(member, filter)); c.has("m") {
			c.Delete(member)
		}
	}
}

func sevenZip(c *invocation) {
	var operands []word
	dir, deletes := here, false
	for _, arg := range c.args {
		switch text := arg.Text; {
		case strings.HasPrefix(text, "-o") && len(text) > 3:
			dir = arg.With(strings.TrimPrefix(text[2:], "p"))
		case text == "-sdel" || text == "-df":
			deletes = true
		case strings.HasPrefix(text, "-spf"):
			c.flag(effect.UnknownTarget)
		case !strings.HasPrefix(text, "-"):
			operands = append(operands, arg)
		}
	}
	if len(operands) < 2 {
		return
	}
	switch command, archive, rest := operands[0].Text, operands[1], operands[2:]; command {
	case "x", "e":
		if c.Read(archive); len(rest) > 0 && strings.HasSuffix(rest[len(rest)-1].Text, "/") && strings.HasSuffix(c.name, "rar") {
			dir = rest[len(rest)-1]
		}
		c.Unpack(dir)
	case "l", "t", "v", "p", "h":
		c.Read(archive)
	default:
		c.Write(archive)
		if c.applyAll("tree", orHere(rest)); deletes || command == "m" {
			c.applyAll("delete", orHere(rest))
		}
	}
}

func (c *invocation) getCompressedSuffix() string {
	suffixes := map[string]string{"gzip": ".gz", "pigz": ".gz", "bzip2": ".bz2", "pbzip2": ".bz2", "xz": ".xz", "lzma": ".lzma",
		"compress": ".Z", "lzip": ".lz", "zstd": ".zst", "lz4": ".lz4", "brotli": ".br"}
	return c.valueOr("S", word{Text: cmp.Or(suffixes[c.name], "."+effect.AnyFileName)}).Text
}

// compresses is for programs that turn a file into a packed one beside it, or back.
func (c *invocation) compresses(unpacks, keeps bool) {
	for _, file := range c.operands {
		if c.has("r") {
			file = effect.Below(file, nil)
		}
		if c.apply("read", file); c.hasAny("c l") || file.Text == "-" {
			continue
		}
		result := file.With(file.Text + c.getCompressedSuffix())
		if dot := strings.LastIndexByte(file.Text, '.'); unpacks && dot > 0 {
			result.Text = file.Text[:dot]
		}
		if !c.has("o") {
			c.Write(result.Renamed())
		}
		if !keeps && !c.has("k") {
			c.Write(file)
		} else if c.has("rm") {
			c.Delete(file)
		}
	}
	c.decodes(unpacks && len(c.operands) == 0)
}
