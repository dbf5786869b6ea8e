package rules

import (
	"gryphon/rules/bash"
	"gryphon/rules/cmdexe"
	"gryphon/rules/effect"
	"gryphon/rules/powershell"
)

// getAnalyzer returns the analyzer for lang, or nil if there is none.
func getAnalyzer(lang effect.Language) effect.Analyzer {
	switch lang {
	case effect.Bash:
		return bash.AnalyzeScript
	case effect.Zsh:
		return bash.AnalyzeZshScript
	case effect.PowerShell:
		return powershell.AnalyzeScript
	case effect.Cmd:
		return cmdexe.AnalyzeScript
	}
	return nil
}
