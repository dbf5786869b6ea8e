package config

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"gryphon/internal/base/remedy"
	"gryphon/rules"
)

// checkName keeps a value from being taken for an option by the program it is handed to.
func checkName(name string) error {
	if strings.HasPrefix(name, "-") {
		return errors.New("a name cannot start with -")
	}
	return nil
}

func checkToolName(name string) error {
	if strings.ContainsAny(name, ", []\"") {
		return errors.New("give each tool's plain name, such as Read")
	}
	return checkName(name)
}

// checkLocation is strict because the region becomes part of a host name.
func checkLocation(region string) error {
	if strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return errors.New("use a region such as us-central1, or global")
	}
	return nil
}

// checkProgram refuses a relative path, which would run whatever a vault has there.
func checkProgram(path string) error {
	if !filepath.IsAbs(path) && !startsAtHome(path) {
		return errors.New("give the program's full path")
	}
	return nil
}

func checkURL(address string) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https"):
		return errors.New("use an address that starts with https:// or http://")
	case u.User != nil:
		return errors.New("leave the user name and password out of the address")
	}
	return nil
}

func checkRuleID(id string) error {
	for _, rule := range rules.Catalog() {
		if rule.ID == id && rule.Switch == rules.Fixed {
			return errors.New("this rule cannot be switched off")
		}
		if rule.ID == id {
			return nil
		}
	}
	return errors.New("no rule has this id; " + remedy.ListRules.Format())
}

func checkAllowRule(text string) error {
	_, err := rules.ParseAllowRule(text)
	return err
}

var errWildcard = errors.New("paths are literal, so name the file or the folder without *")

// checkPrivate refuses what would look like protection and match nothing. See FormatEntry for literalPrefix.
func checkPrivate(path string) error {
	switch {
	case strings.Contains(path, "*") && !strings.HasPrefix(path, literalPrefix):
		return errWildcard
	case strings.HasPrefix(path, "[[") && strings.HasSuffix(path, "]]"):
		return errors.New("give the note's path in the vault, such as Journal/Health.md, not a link")
	case path != strings.TrimSpace(path):
		return errors.New("remove the space around it")
	}
	return nil
}
