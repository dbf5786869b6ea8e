package rules

import (
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"gryphon/internal/base/fspath"
	"gryphon/internal/base/lazyregexp"
	"gryphon/rules/effect"
)

// A plugin's data.json is a secret unless its content shows that it holds no key.

var (
	// credentialNamePattern matches the name of a setting in which any text is a credential.
	credentialNamePattern = lazyregexp.New(`(?i)api.?key|access.?key|token|secret|passw|passphrase|passcode|pwd|credential|cookie|bearer|` +
		`webhook|licen[cs]e|encrypted|(?:^|[^a-z])(?:pass|pin|pat|psk|otp)(?:$|[^a-z])|(?-i:[a-z](?:Pass|Pin|PIN|PAT)$)`)
	// numericCredentialNamePattern matches the name of a setting in which a number is one too.
	numericCredentialNamePattern = lazyregexp.New(`(?i)passw|passcode|secret$|^pin(?:.?code)?$|(?-i:[a-z](?:Pin|PIN)$)`)
	// keyNamePattern matches the name of a setting that holds a credential if its value is long, unlike "hotkey": "Mod+K".
	keyNamePattern = lazyregexp.New(`(?i)key|auth(?:$|[^o]|oriz|oris)|session|private|salt|header|env`)
	// keyValuePattern matches the prefixes of keys, and a URL with a login or a query.
	keyValuePattern  = lazyregexp.New(`(?i)\b(?:sk|pk|rk|gh[opsu]|glpat|xox.|hf|gsk|xai)[-_]\S{4}|\b(?:bearer|basic) \S{8}|-----BEGIN|://\S*[@?]`)
	longTokenPattern = lazyregexp.New(`[A-Za-z0-9+/=_-]{16,}`)
)

// MayHoldSecret reports whether an enabled rule protects reading resolvedPath by its name. Unlike IsHidden, it does not
// depend on the present content, so it also applies to earlier versions of the file.
func (r *Rules) MayHoldSecret(resolvedPath string) bool {
	rule := r.getSecretRule(fspath.NormalizePath(filepath.ToSlash(resolvedPath)))
	return rule != "" && r.isEnabled(rule)
}

// isPluginDataPath reports whether the normalized path key is the data.json of a plugin.
func (r *Rules) isPluginDataPath(key string) bool {
	directory, isDataFile := strings.CutSuffix(key, "/data.json")
	return isDataFile && r.isInPluginsDirectory(directory+"/")
}

// isKeylessPluginData reports whether the resolved path name is a plugin's data.json that holds no key now.
func (v *fileSystemView) isKeylessPluginData(name string) bool {
	if !v.isPluginDataPath(fspath.NormalizePath(name)) {
		return false
	}
	content, isReadable := v.readContent(name)
	return isReadable && isKeylessJSON(strings.TrimPrefix(content, "\ufeff"))
}

// matchesOnlyKeylessPluginData reports whether t matches a data.json, and each such match is a plugin's and holds no key.
func (v *fileSystemView) matchesOnlyKeylessPluginData(t target) bool {
	if t.rest == nil {
		return v.isKeylessPluginData(t.base)
	}
	isKeyless := false
	v.expandTarget(t, func(m pathMatch) bool {
		if !strings.EqualFold(m.name, "data.json") || effect.IndexPlaceholder(m.path) < 0 && v.stat(m.path) == nil {
			return true
		}
		isKeyless = v.isKeylessPluginData(m.path)
		return isKeyless
	})
	return isKeyless
}

// isKeylessJSON reports whether content is valid JSON in which no name or value suggests a credential.
func isKeylessJSON(content string) bool {
	if !json.Valid([]byte(content)) || secretSetting().MatchString(content) {
		return false
	}
	type container struct {
		name     string // of the container and its ancestors
		isObject bool
	}
	// Unlike json.Unmarshal, the token stream has every value of a duplicate name.
	decoder := json.NewDecoder(strings.NewReader(content))
	decoder.UseNumber()
	stack, memberName, expectsName := []container{{}}, "", false
	for {
		token, err := decoder.Token()
		if err != nil {
			return errors.Is(err, io.EOF)
		}
		parent := stack[len(stack)-1]
		switch value := token.(type) {
		case json.Delim:
			if value == '}' || value == ']' {
				stack = stack[:len(stack)-1]
			} else if stack = append(stack, container{parent.name + " " + memberName, value == '{'}); len(stack) > maxJSONDepth {
				return false
			}
		case string:
			if looksLikeKey(value) || !expectsName && isCredentialSetting(parent.name, memberName, value) {
				return false
			}
			if expectsName {
				memberName, expectsName = value, false
				continue
			}
		case json.Number:
			if numericCredentialNamePattern().MatchString(memberName) {
				return false
			}
		}
		memberName, expectsName = "", stack[len(stack)-1].isObject
	}
}

const (
	maxJSONDepth = 32
	minKeyLength = 8
)

// isCredentialSetting reports whether the names of a setting and of its containers mark its value as a credential.
func isCredentialSetting(containerNames, name, value string) bool {
	for name := range strings.FieldsSeq(containerNames + " " + name) {
		if value != "" && credentialNamePattern().MatchString(name) || len(value) >= minKeyLength && keyNamePattern().MatchString(name) {
			return true
		}
	}
	return false
}

// looksLikeKey reports whether text has the form of a key, whatever its setting is called.
func looksLikeKey(text string) bool {
	for _, token := range longTokenPattern().FindAllString(text, -1) {
		// Names such as "claude-3-5-sonnet-latest" have only short parts.
		for part := range strings.FieldsFuncSeq(token, func(r rune) bool { return r == '-' || r == '_' }) {
			if len(part) >= 16 && strings.ContainsAny(part, "0123456789") {
				return true
			}
		}
	}
	return keyValuePattern().MatchString(text)
}
