package config

import (
	"maps"
	"os"
	"slices"
	"strings"

	"gryphon/internal/base/lazyregexp"
)

const (
	hiddenValue = "[hidden]"
	// minSecretLength keeps a value such as "true" from being hidden wherever it occurs.
	minSecretLength = 8
)

var (
	secretNamePattern = lazyregexp.New(`(?i)key|token|secret|passw|auth|credential|cookie|(^|[-_])pat$`)
	// urlSecretPattern captures a URL's password, a query value, or a path segment that is long enough to be a key.
	urlSecretPattern = lazyregexp.New(`://[^/:@]*:([^/@]+)@|[?&][^=&]*=([^&]+)|[^/]/([\w=%-]{24,})`)
)

// listInlineSecrets returns the credentials in the URL and the arguments.
func (m MCPServer) listInlineSecrets() (secrets []string) {
	for index, text := range append([]string{m.URL}, m.Args...) {
		if strings.Contains(text, "://") {
			for _, match := range urlSecretPattern().FindAllStringSubmatch(text, -1) {
				secrets = append(secrets, strings.Join(match[1:], ""))
			}
		} else if separator := strings.IndexAny(text, "=:"); separator > 0 && secretNamePattern().MatchString(text[:separator]) {
			secrets = append(secrets, strings.TrimSpace(text[separator+1:]))
		} else if index > 1 && isSecretOption(m.Args[index-2]) && !strings.HasPrefix(text, "-") {
			secrets = append(secrets, text)
		}
	}
	return secrets
}

func isSecretOption(argument string) bool {
	return strings.HasPrefix(argument, "-") && !strings.Contains(argument, "=") && secretNamePattern().MatchString(argument)
}

// ListSecrets returns the values in the entry, and in the variables that it names, that are likely to be credentials.
// The longest comes first, since it may contain another.
func (m MCPServer) ListSecrets() []string {
	secrets := m.listInlineSecrets()
	for _, entries := range []map[string]string{m.Env, m.Headers} {
		for name, value := range entries {
			if secretNamePattern().MatchString(name) {
				secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
			}
		}
	}
	for _, secret := range secrets {
		for _, match := range mcpVariablePattern().FindAllStringSubmatch(secret, -1) {
			secrets = append(secrets, os.Getenv(match[1]))
		}
	}
	for _, text := range slices.Concat([]string{m.URL}, m.Args, slices.Collect(maps.Values(m.Env)), slices.Collect(maps.Values(m.Headers))) {
		for _, match := range mcpVariablePattern().FindAllStringSubmatch(text, -1) {
			if secretNamePattern().MatchString(match[1]) {
				secrets = append(secrets, os.Getenv(match[1]))
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecretLength })
}

// HideSecrets returns a copy of m without the values of Env and Headers, and without credentials in URL and Args.
func (m MCPServer) HideSecrets() MCPServer {
	secrets := m.listInlineSecrets()
	m = m.mapValues(func(text string) string {
		for _, secret := range secrets {
			if len(secret) >= minSecretLength || secret != "" && secret == text {
				text = strings.ReplaceAll(text, secret, hiddenValue)
			} else if secret != "" {
				text = strings.NewReplacer("="+secret, "="+hiddenValue, ":"+secret+"@", ":"+hiddenValue+"@").Replace(text)
			}
		}
		return text
	})
	hideValue := func(string) string { return hiddenValue }
	m.Env, m.Headers = mapEntries(m.Env, hideValue), mapEntries(m.Headers, hideValue)
	return m
}

// WithoutSecrets applies HideSecrets to each of servers.
func WithoutSecrets(servers map[string]MCPServer) map[string]MCPServer {
	shown := map[string]MCPServer{}
	for name, server := range servers {
		shown[name] = server.HideSecrets()
	}
	return shown
}
