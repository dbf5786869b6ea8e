package program

import (
	"slices"
	"strings"

	"gryphon/rules/effect"
)

// Editors, formatters and converters.
var documentRows = []programSpec{
	{names: "vi vim nvim rvim rview editor sensible-editor view ex vimdiff gvim mvim", options: "c|cmd=!inline-code S|s?!inline-code u=!script e|E!inline-code l=!script w|W=write", run: editor},
	{names: "emacs emacsclient", singleDash: true, options: "eval|e|execute|f|funcall=!inline-code l|load|script=!script", run: editor},
	{names: "ed red", options: "p=", run: ed},
	{names: "nano pico micro hx kak joe mg gedit kate mate bbedit subl zed typora", operands: "edit*"},
	{names: "code codium cursor windsurf", options: "install-extension|uninstall-extension=!install list-extensions", operands: "mention*", changes: true,
		subs: []programSpec{{names: "tunnel serve-web", ruleID: effect.Network}}},

	{names: "prettier", options: "w|write config=!script plugin=!script parser= ignore-path=read prose-wrap= print-width= tab-width=", run: func(c *invocation) { c.formats(c.has("w")) }},
	{names: "markdownlint markdownlint-cli2 rumdl pymarkdown textlint", options: "f|fix c|config=read o|output=write r|rules=!script i|ignore= disable=",
		run: func(c *invocation) { c.formats(c.has("f") || c.operand(0) == "fmt") }},
	{names: "mdformat black isort rustfmt doctoc", options: "check|diff wrap=", run: func(c *invocation) { c.formats(!c.has("check")) }},
	{names: "gofmt shfmt clang-format codespell typos autopep8 yapf markdown-toc", options: "w|write|write-changes|i|in-place L=", run: func(c *invocation) { c.formats(c.has("w")) }},
	{names: "vale proselint write-good alex shellcheck yamllint jsonlint cspell hunspell mdl", options: "d= c|config=read", run: func(c *invocation) { c.formats(false) }},
	{names: "aspell", options: "l|lang= d= p|personal=read", subs: []programSpec{{names: "check", operands: "edit*"}}, operands: "text read*"},
	{names: "tidy", singleDash: true, options: "o|output|f=write m|modify", run: func(c *invocation) { c.editsIf(c.has("m"), c.operands) }},

	{names: "pandoc", operands: "source*", impure: true, run: pandoc, options: "o|output=write f|r|from|read= t|w|to|write= F|filter=!script L|lua-filter=!script " +
		"d|defaults=!script pdf-engine= pdf-engine-opt=!script extract-media=into log=write template=read M|metadata= V|variable= metadata-file=read c|css= " +
		"H|include-in-header=read B|include-before-body=read A|include-after-body=read bibliography=read csl=read reference-doc=read resource-path= " +
		"wrap= columns= toc toc-depth= highlight-style= data-dir=!script"},
	{names: "cmark cmark-gfm markdown multimarkdown lowdown marked comrak markitdown html2text html2markdown asciidoctor rst2html mmdc d2 dot neato plantuml tesseract-ocr " +
		"rsvg-convert cwebp dwebp potrace docx2txt antiword catdoc odt2txt unrtf xlsx2csv qrencode espeak say",
		options: "o|output|out-file|output-file=write i|input|input-file=read t|to= T= v|voice= D|destination-dir=into", operands: "source*", changes: true},
	{names: "pdftotext pdftohtml pdftoppm pdftocairo pdfimages pdfseparate pdftops ps2pdf pdf2ps pdf2svg djvutxt", singleDash: true,
		options: "f= l= r= x= y= W= H= enc= eol= opw= upw= scale-to=", run: convertsOne},
	{names: "pdfinfo pdffonts identify mediainfo ffprobe soxi afinfo", singleDash: true, options: "f|format= v= of|print_format= show_entries= select_streams= i=source o=write", operands: "source*"},
	{names: "tesseract ocrmypdf ebook-convert wkhtmltopdf weasyprint ssconvert heif-convert", options: "l|language= psm= oem= dpi= sidecar=write", operands: "source write", changes: true},
	{names: "pdfunite sox lame", operands: "read* write"},
	{names: "qpdf", options: "replace-input", run: func(c *invocation) {
		if c.has("replace-input") {
			c.applyOperands("edit")
		} else if c.applyOperands("read*"); len(c.operands) > 1 {
			c.applyOperands("text* write")
		}
	}},
	{names: "pdftk", raw: true, run: func(c *invocation) {
		for i, operand := range c.operands {
			if c.Read(operand); i > 0 && c.operand(i-1) == "output" {
				c.apply("write", operand)
			}
		}
		c.MayHaveSideEffects = true
	}},
	{names: "mutool pdfjam img2pdf inkscape pdfcpu whisper", options: "o|output|outfile|export-filename=write output_dir=into", operands: "read*", changes: true},
	{names: "gs", raw: true, run: ghostscript},
	{names: "pdflatex xelatex lualatex latex tex tectonic bibtex biber groff nroff troff", singleDash: true, operands: "read*", changes: true,
		options: "shell-escape|enable-write18|U!script output-directory|outdir|o=into jobname=write", run: func(c *invocation) { c.apply("into", c.valueOr("output-directory", here)) }},
	{names: "typst", subs: []programSpec{{names: "compile c watch", options: "root= font-path= f|format=", operands: "read write", changes: true}}, changes: true},
	{names: "soffice libreoffice lowriter unoconv", singleDash: true, options: "convert-to|f= outdir|o=", operands: "source*", run: func(c *invocation) {
		if c.apply("into", c.valueOr("outdir", here)); strings.HasPrefix(c.operand(0), "macro:") {
			c.flag(effect.Script)
		}
	}},
	{names: "convert magick gm montage composite", raw: true, run: imageMagick},
	{names: "mogrify", singleDash: true, options: "path=into format= resize= quality= write=write", operands: "edit*"},
	{names: "optipng jpegoptim pngquant oxipng svgo gifsicle", options: "output|out=write dest|dir=into", operands: "edit*"},
	{names: "ffmpeg avconv", raw: true, run: ffmpeg},
	{names: "exiftool", raw: true, run: exiftool},
	{names: "sips", options: "o|out= g|getProperty= s|setProperty== Z= z== r= f= c==", run: func(c *invocation) {
		c.applyAll("write", c.values("o"))
		c.editsIf(!c.hasAny("o g"), c.operands)
	}},
	{names: "textutil", singleDash: true, options: "convert= cat= output=write extension= format= encoding= stdout info", operands: "read*", run: func(c *invocation) {
		if !c.hasAny("output stdout info") {
			c.writesBeside(c.operands)
		}
	}},
	{names: "plutil", singleDash: true, options: "convert= insert|replace|remove= extract== string|bool|integer|json= o=write", run: func(c *invocation) {
		c.editsIf(c.hasAny("convert insert extract") && !c.has("o"), c.operands)
	}},
	{names: "gcc cc g++ c++ clang clang++ rustc javac tsc esbuild sass ld as", options: "o|outfile|outFile=write outdir|outDir|out-dir=into wrapper=!script B=!script",
		operands: "read*", ruleID: effect.BuildTool},

	{names: "gpg gpg2", run: func(c *invocation) { c.applyOperands("read*"); c.MayHaveSideEffects = true }, options: "o|output=write r|recipient= u|local-user= passphrase-file=read " +
		"d|decrypt|export-secret-keys|export-secret-subkeys!secret-store delete-keys|delete-secret-keys|delete-secret-and-public-keys|import|gen-key|full-generate-key!system-settings " +
		"recv-keys|send-keys|search-keys|refresh-keys!network export"},
	{names: "age", options: "o|output=write i|identity=read r|recipient= R=read", operands: "read*"},
	{names: "openssl", singleDash: true, options: "in|key|inkey|kfile=read out|keyout=write engine=!script d", run: func(c *invocation) {
		if c.MayHaveSideEffects = true; ContainsField(c.operand(0), "s_client s_server s_time ocsp") {
			c.flag(effect.Network)
		}
		c.decodes(c.has("d"))
		c.applyOperands("text peek*")
	}},
}

func editor(c *invocation) {
	// Keystrokes on standard input are commands too.
	if c.Stdin.Piped && c.operand(0) != "-" || slices.ContainsFunc(c.operands, func(w word) bool {
		return strings.HasPrefix(w.Text, "+") && strings.Trim(w.Text, "+0123456789") != ""
	}) {
		c.flag(effect.InlineCode)
	}
	c.applyOperands("read*")
	c.applyOperands("write*")
}

// ed allows a script that can be seen and only edits the file that it was given.
func ed(c *invocation) {
	c.applyOperands("read*")
	c.applyOperands("write*")
	if c.Stdin.Form != effect.Exact || !c.Stdin.Words[0].Known() || strings.HasPrefix(c.operand(0), "!") {
		c.flag(effect.InlineCode)
		return
	}
	inserting := false
	for line := range strings.SplitSeq(c.Stdin.Words[0].Text, "\n") {
		command := strings.TrimLeft(line, "0123456789,$.%")
		switch _, substitutes := plainSubstitution(command); {
		case inserting:
			inserting = line != "."
		case ContainsField(line, ",d %d 1,$d"):
			c.flag(effect.DeleteFiles)
		case ContainsField(line, "a i 0a $a 1i"):
			inserting = true
		case command != "" && !ContainsField(command, "w q wq d p n") && (!substitutes || command[0] != 's'):
			c.flag(effect.InlineCode)
		}
	}
}

// formats is for tools that take files, directories or their own globs.
func (c *invocation) formats(rewrites bool) {
	c.MayHaveSideEffects = true
	for _, path := range globs(orHere(c.operands)) {
		filter := &effect.Filter{OnlyFiles: true, Prune: []string{".git", "node_modules"}}
		if root, rest, deep := strings.Cut(path.Text, effect.GlobStar+effect.GlobStar); deep {
			path.Text, filter.Only = root+".", []string{word{Text: rest[strings.LastIndexByte(rest, '/')+1:]}.String()}
			filter.SkipHidden()
		} else if ContainsAnySubstring(c.name, "md", "markdown") {
			filter.Only = []string{"*.md"}
		}
		if c.ReadDigest(effect.Below(path, filter)); rewrites {
			c.Write(effect.Below(path, filter))
		} else {
			c.Read(path)
		}
	}
}

func pandoc(c *invocation) {
	if engine, ok := c.value("pdf-engine"); ok && !ContainsField(engine.Text, "pdflatex xelatex lualatex tectonic wkhtmltopdf weasyprint typst context prince") ||
		strings.HasSuffix(c.valueOr("t", word{}).Text, ".lua") || strings.HasSuffix(c.valueOr("f", word{}).Text, ".lua") || ContainsField(c.operand(0), "lua server") {
		c.flag(effect.Script)
	}
}

func (c *invocation) writesBeside(files []word) {
	for _, file := range files {
		c.Write(file.Reworded())
	}
}

func convertsOne(c *invocation) {
	if c.applyOperands("read write"); len(c.operands) == 1 {
		c.writesBeside(c.operands)
	}
}

func ghostscript(c *invocation) {
	c.MayHaveSideEffects = true
	for i, arg := range c.args {
		out, ok := strings.CutPrefix(arg.Text, "-sOutputFile=")
		switch {
		case arg.Text == "-dNOSAFER" || strings.Contains(arg.Text, "%pipe%") || ok && strings.HasPrefix(out, "|"):
			c.flag(effect.InlineCode)
		case ok || i > 0 && c.args[i-1].Text == "-o":
			c.apply("write", arg.With(out))
		case !strings.HasPrefix(arg.Text, "-"):
			c.Read(arg)
		}
	}
}

func imageMagick(c *invocation) {
	verb := c.operand(0)
	for i, arg := range c.args {
		if coder, file, ok := strings.Cut(arg.Text, ":"); ok && len(coder) > 1 && !isURL(arg.Text) {
			arg.Text = file
		}
		switch {
		case HasAnyPrefix(arg.Text, "-", "+"):
			if arg.Text == "-script" {
				c.flag(effect.Script)
			}
		case verb != "identify" && (i == len(c.args)-1 || i > 0 && (verb == "mogrify" || c.args[i-1].Text == "-write")):
			c.apply("write", arg)
		default:
			c.apply("source", arg.With(strings.TrimPrefix(arg.Text, "@")))
		}
	}
}

func ffmpeg(c *invocation) {
	c.MayHaveSideEffects = true
	for i, arg := range c.args {
		before := c.operand(max(0, i-1))
		switch {
		case isURL(arg.Text):
			c.flag(effect.Network)
		case strings.HasPrefix(arg.Text, "-"):
		case before == "-i":
			c.Read(arg)
		case i == len(c.args)-1 || !strings.HasPrefix(before, "-") || ContainsField(before, "-y -n -an -vn -sn -shortest"):
			c.Write(arg)
		}
	}
}

func exiftool(c *invocation) {
	writes := false
	var files []word
	for i, arg := range c.args {
		switch text := strings.ToLower(arg.Text); {
		case ContainsField(text, "-if -config -@") || strings.Contains(text, "${"):
			c.flag(effect.InlineCode)
		case strings.HasPrefix(text, "-delete_original"):
			c.flag(effect.DeleteFiles)
		case i > 0 && ContainsField(strings.ToLower(c.args[i-1].Text), "-o -out -w"):
			c.Write(arg)
		case strings.HasPrefix(text, "-"):
			if name, value, ok := strings.Cut(arg.Text, "="); ok && ContainsField(strings.ToLower(name), "-directory -filename") {
				c.Write(arg.With(value))
			}
			writes = writes || strings.ContainsAny(text, "=<") || text == "-tagsfromfile"
		case i == 0 || !ContainsField(strings.ToLower(c.args[i-1].Text), "-d -ext -p"):
			files = append(files, effect.Below(arg, nil))
		}
	}
	if c.applyAll("peek", files); writes {
		c.applyAll("write", files)
	}
}
