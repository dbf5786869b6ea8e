package inline

import (
	"errors"
	"strings"
)

const whitespace = " \t\n"

var errIncompleteReply = errors.New("the model's reply broke off before its end; try again, or select less text")

// replyParser extracts the replacement of note.Selection from a model's reply.
type replyParser struct {
	note             Note
	tags             tagSet
	atSignSubstitute string // from substituteAtSigns
}

func (p replyParser) restoreCharacters(reply string) string {
	if p.atSignSubstitute != "" {
		reply = strings.ReplaceAll(reply, p.atSignSubstitute, "@")
	}
	return strings.ReplaceAll(reply, "\r\n", "\n") // the editor's text has no CR
}

// parsePartial returns the start of the replacement, given the start of the reply.
func (p replyParser) parsePartial(reply string) string {
	opening, closing := p.tags.formatOpening("replacement"), p.tags.formatClosing("replacement")
	reply, pendingTag := p.restoreCharacters(reply), opening
	_, text, isTagged := strings.Cut(reply, opening)
	if isTagged {
		text, _, _ = strings.Cut(text, closing)
		pendingTag = closing
	} else {
		text = reply
	}
	if index := strings.LastIndexByte(text, '<'); index >= 0 && strings.HasPrefix(pendingTag, text[index:]) {
		text = text[:index]
	}
	if text = strings.TrimRight(text, whitespace); text == "" {
		return ""
	}
	return p.restoreLeadingWhitespace(text, isTagged)
}

// parseComplete accepts a reply without tags, as small models write it.
func (p replyParser) parseComplete(reply string) (string, error) {
	reply = p.restoreCharacters(reply)
	_, text, isTagged := strings.Cut(reply, p.tags.formatOpening("replacement"))
	if isTagged {
		var isClosed bool
		if text, _, isClosed = strings.Cut(text, p.tags.formatClosing("replacement")); !isClosed {
			return "", errIncompleteReply
		}
	} else if text = reply; strings.TrimSpace(text) == "" {
		return "", errors.New("the model's reply is empty; try again")
	}
	text = p.removeWrappers(text)
	if strings.TrimSpace(p.note.Selection) == "" {
		// Line breaks on both sides only set the text apart from its tags.
		if inner, isPadded := cutAffixes(text, "\n", "\n"); isPadded && isTagged {
			return inner, nil
		}
		return text, nil
	}
	if text = strings.TrimRight(text, whitespace); text == "" {
		return "", nil
	}
	trailingWhitespace := p.note.Selection[len(strings.TrimRight(p.note.Selection, whitespace)):]
	return p.restoreLeadingWhitespace(text, isTagged) + trailingWhitespace, nil
}

// removeWrappers removes the prompt's tags and a Markdown code fence, if they enclose all of text.
func (p replyParser) removeWrappers(text string) string {
	wrappers := [][2]string{{p.tags.formatOpening("selection"), p.tags.formatClosing("selection")}}
	if !strings.HasPrefix(strings.TrimSpace(p.note.Selection), "```") {
		wrappers = append(wrappers, [2]string{"```markdown\n", "\n```"}, [2]string{"```md\n", "\n```"})
	}
	for _, wrapper := range wrappers {
		if inner, isWrapped := cutAffixes(strings.TrimSpace(text), wrapper[0], wrapper[1]); isWrapped {
			return inner
		}
	}
	return text
}

func cutAffixes(text, prefix, suffix string) (inner string, hasBoth bool) {
	inner, hasPrefix := strings.CutPrefix(text, prefix)
	inner, hasSuffix := strings.CutSuffix(inner, suffix)
	return inner, hasPrefix && hasSuffix
}

// restoreLeadingWhitespace gives text the selection's leading whitespace, which models drop or extend.
// The indentation of a whole first line is the model's choice, unless a reply without tags has none.
func (p replyParser) restoreLeadingWhitespace(text string, isTagged bool) string {
	if strings.TrimSpace(p.note.Selection) == "" {
		return text
	}
	blankLines, indentation, _ := splitLeadingWhitespace(p.note.Selection)
	_, newIndentation, content := splitLeadingWhitespace(text)
	startsLine := blankLines != "" || p.note.Before == "" || strings.HasSuffix(p.note.Before, "\n")
	if startsLine && (isTagged || newIndentation != "") {
		indentation = newIndentation
	}
	return blankLines + indentation + content
}

func splitLeadingWhitespace(text string) (blankLines, indentation, content string) {
	content = strings.TrimLeft(text, whitespace)
	leading := text[:len(text)-len(content)]
	lineStart := strings.LastIndexByte(leading, '\n') + 1
	return leading[:lineStart], leading[lineStart:], content
}
