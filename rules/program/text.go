package program

import (
	"slices"
	"strings"

	"gryphon/rules/effect"
)

// Programs that read files and print text.
var textRows = []programSpec{
	{names: "cat", operands: "read*", run: cat},
	{names: "tac", options: "s|separator=", operands: "read*", filter: true},
	{names: "head tail", options: "n|lines= c|bytes= s|sleep-interval= pid= b=", operands: "read*", filter: true, run: func(c *invocation) {
		switch count := c.valueOr("n", c.valueOr("c", word{})); {
		case count.Text == "0" || len(c.operands) == 1 && c.operand(0) == "/dev/null":
			c.out = effect.Nothing()
		case c.has("c") && c.out.Form != effect.Opaque:
			c.out = c.reworded()
		}
	}},
	{names: "sort", filter: true, operands: "read*", run: sort, options: "o|output= k|key= t|field-separator= S|buffer-size= T|temporary-directory=into " +
		"compress-program=helper files0-from=names random-source=read parallel= batch-size= sort= check?"},
	{names: "uniq", options: "f|skip-fields= s|skip-chars= w|check-chars= c|count", operands: "read write", filter: true, run: func(c *invocation) {
		if c.has("c") {
			c.out = effect.Stream{}
		}
	}},
	{names: "shuf", options: "o|output=write n|head-count= i|input-range= e|echo random-source=read", run: func(c *invocation) {
		switch {
		case c.has("i"):
			printsName(c)
		case c.has("e"):
			c.out = effect.Lines(c.operands...)
		case len(c.operands) == 0:
			c.out = effect.Lines(c.Stdin.Items()...)
		default:
			c.applyOperands("read*")
		}
	}},
	{names: "cut", options: "d|delimiter= f|fields= c|characters= b|bytes= output-delimiter=", operands: "read*", run: cut},
	{names: "tr", options: "d|delete c|C|complement s|squeeze-repeats", ordered: true, run: tr},
	{names: "wc", options: "files0-from=names", operands: "peek*", run: printsName},
	{names: "md5sum sha1sum sha224sum sha256sum sha384sum sha512sum shasum b2sum b3sum cksum sum md5 crc32 xxhsum",
		options: "a|algorithm= l|length= s= c|check", operands: "peek*", run: printsName},
	{names: "file", options: "m|magic-file=read f|files-from=names C|compile!unknown-target F|separator= e|exclude= P=", operands: "peek*"},
	{names: "stat", options: "c|format|printf= t=", run: stat},
	{names: "lsattr getfacl getfattr namei mdls getfileinfo", options: "n|name=", operands: "stat*"},
	{names: "nl", options: "b|body-numbering= s|number-separator= w|number-width= n|number-format= v= i= d= f= h= l=", operands: "read*"},
	{names: "paste", options: "d|delimiters=", operands: "read*"},
	{names: "join", options: "t= 1= 2= j= a= v= e= o=", operands: "read*"},
	{names: "column", options: "s|separator= o|output-separator= c|output-width= N|table-columns=", operands: "read*"},
	{names: "fold fmt", options: "w|width= p|prefix= g|goal=", operands: "read*"},
	{names: "comm expand unexpand pr od hexdump hd strings col colrm ptx tsort cmp zcat bzcat xzcat zstdcat lz4cat gzcat vis ul lam rs hexyl " +
		"pv diff3 wdiff dwdiff zdiff zcmp bzdiff xzdiff lzcat funzip json_pp objdump nm readelf otool size par cloc tokei scc datamash", operands: "read*"},
	{names: "rev", operands: "read*", run: func(c *invocation) { c.decodes(c.Stdin.Form == effect.Exact && c.Stdin.Words[0].Known()) }},
	{names: "look", operands: "text read*"},
	{names: "less more most pager zless zmore bzless bzmore xzless xzmore zstdless pg", options: "o|O|log-file|LOG-FILE=write k=!script p= P= x=", run: func(c *invocation) {
		for _, operand := range c.operands {
			if strings.HasPrefix(operand.Text, "+") && strings.ContainsAny(operand.Text, "!|") {
				c.flag(effect.InlineCode)
			}
		}
		c.applyOperands("read*")
	}},
	{names: "bat batcat", options: "pager=helper l|language= r|line-range= H|highlight-line= style= theme= color= paging=", operands: "read*"},
	{names: "glow mdcat mdless rich pygmentize highlight lolcat", options: "o|output=write s|style= w|width= l= f= x!script", operands: "source*", impure: true},
	{names: "diff colordiff sdiff difft delta icdiff", run: diff,
		options: "x|exclude= X|exclude-from=read I|ignore-matching-lines= U= C= W|width= L|label= F= from-file=tree to-file=tree o|output=write diff-program=helper q|brief r|recursive"},
	{names: "base64 base32 basenc", options: "d|D|decode w|wrap= b= o|output=write input=read", operands: "read*", run: func(c *invocation) { c.decodes(c.has("d")) }},
	{names: "xxd", singleDash: true, options: "l|len= s|seek= c|cols= g= o= n= r|revert|rp", operands: "read write", run: func(c *invocation) { c.decodes(c.has("r")) }},
	{names: "uudecode", options: "o|output-file=write", operands: "read*", run: func(c *invocation) {
		if c.decodes(true); !c.has("o") {
			c.flag(effect.UnknownTarget)
		}
	}},
	{names: "iconv", options: "o|output=write f|from-code= t|to-code=", operands: "read*"},
	{names: "dos2unix unix2dos mac2unix", options: "i|info?", run: func(c *invocation) { c.editsIf(!c.has("i"), c.operands) }},
	{names: "recode", operands: "text edit*"},
	{names: "bc", operands: "read*", run: printsName},
	{names: "dc", options: "e|expression= f|file=!script", run: func(c *invocation) {
		if len(c.operands) > 0 || strings.Contains(effect.Join(slices.Concat(c.values("e"), c.stdinUnless(c.has("e"))), "").Text, "!") {
			c.flag(effect.InlineCode)
		}
	}},
	{names: "envsubst", impure: true},
	{names: "sd", options: "p|preview f|flags= n|max-replacements=", run: func(c *invocation) { c.editsIf(!c.has("p"), c.operands[min(2, len(c.operands)):]) }},
	{names: "rpl replace", operands: "text text edit*"},
}

func (c *invocation) stdinUnless(unused bool) []word {
	if unused {
		return nil
	}
	return c.Stdin.Items()
}

func cat(c *invocation) {
	switch {
	case len(c.operands) == 0 && len(c.parsedOptions) == 0:
		c.out = c.Stdin
	case len(c.operands) > 0 && !slices.ContainsFunc(c.operands, func(w word) bool { return w.Text != "/dev/null" }):
		c.out = effect.Nothing()
	}
}

func sort(c *invocation) {
	for _, out := range c.values("o") {
		if len(c.operands) == 1 && c.operand(0) == "/dev/null" {
			c.Empty(out)
		} else {
			c.apply("write", out)
		}
	}
}

func stat(c *invocation) {
	if c.has("f") && len(c.operands) > 1 && strings.Contains(c.operand(0), "%") { // BSD's format
		c.operands = c.operands[1:]
	}
	c.applyOperands("stat*")
	if format := effect.Join(c.args, " ").Text; strings.Contains(format, "%") &&
		!ContainsAnySubstring(format, "%n", "%N", "/%") {
		printsName(c)
	}
}

func diff(c *invocation) {
	filter := &effect.Filter{Skip: c.texts("x"), Prune: c.texts("x"), Follow: true}
	if !c.has("r") {
		filter.MaxDepth = 1
	}
	if c.has("q") {
		c.applyAll("peek", below(c.operands, filter))
	} else {
		c.applyAll("read", below(c.operands, filter))
	}
}

func (c *invocation) decodes(does bool) {
	if does {
		c.out = effect.Lines(word{Text: effect.Decoded})
	}
}

// reworded is the output of a filter that edits names in a way we do not follow.
// A plain name stays one; anything else could become any path.
func (c *invocation) reworded() effect.Stream {
	for _, item := range c.Stdin.Items() {
		if item.Known() || item.Unbounded() || strings.ContainsAny(item.Text, "/"+effect.GlobRecursive+effect.GlobStarWithDot) || strings.HasPrefix(item.Text, ".") {
			return effect.Stream{}
		}
	}
	return effect.Lines(word{Text: effect.AnyFileName})
}

func cut(c *invocation) {
	if len(c.operands) == 0 {
		c.out = c.reworded()
	}
}

// tr follows a translation exactly, since scripts make file names with it.
func tr(c *invocation) {
	from, ok := characterSet(c.operand(0))
	to, alsoOK := characterSet(c.operand(1))
	if !ok || !alsoOK || c.Stdin.Form == effect.Opaque || len(to) == 0 && !c.has("d") {
		return
	}
	var items []word
	for _, item := range c.Stdin.Items() {
		if !item.Known() && (slices.Contains(to, '/') || slices.Contains(to, '.')) || slices.Contains(from, '\n') && !c.has("d") && c.operand(1) != `\0` {
			return
		}
		text := strings.Map(func(r rune) rune {
			i := slices.Index(from, r)
			switch {
			case r <= rune(effect.GlobRecursive[0]) || (i >= 0) == c.has("c"):
				return r
			case c.has("d"):
				return -1
			case i < 0 || i >= len(to):
				return to[len(to)-1]
			}
			return to[i]
		}, item.Text)
		if c.has("s") && len(to) > 0 {
			text = string(slices.CompactFunc([]rune(text), func(a, b rune) bool { return a == b && slices.Contains(to, a) }))
		}
		if items = append(items, item.With(text)); c.operand(1) != `\0` {
			items[len(items)-1] = item.With(text).Renamed()
		}
	}
	c.out = effect.Lines(items...)
}

func characterSet(text string) (set []rune, ok bool) {
	text = Unescape(text)
	for _, class := range [...][2]string{{"[:upper:]", "A-Z"}, {"[:lower:]", "a-z"}, {"[:digit:]", "0-9"}, {"[:alpha:]", "A-Za-z"}, {"[:alnum:]", "0-9A-Za-z"}, {"[:space:]", " \t"}} {
		text = strings.ReplaceAll(text, class[0], class[1])
	}
	if len(text) > 128 || effect.IndexPlaceholder(text) >= 0 || ContainsAnySubstring(text, "[:", "*]") {
		return nil, false
	}
	runes := []rune(text)
	for i := 0; i < len(runes); i++ {
		if i+2 < len(runes) && runes[i+1] == '-' && runes[i+2] < 128 {
			for r := runes[i]; r <= runes[i+2]; r++ {
				set = append(set, r)
			}
			i += 2
		} else {
			set = append(set, runes[i])
		}
	}
	return set, true
}
