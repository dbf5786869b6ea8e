package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	versionLabel         = " (version "
	maxDerivedTitleRunes = 60
)

// Resend describes the prompt that a fork was made for, which replaces a prompt of the original conversation.
type Resend struct {
	PromptKey   string    `json:"prompt_key"`
	OriginalKey string    `json:"original_key"` // of the first version of the prompt
	Time        time.Time `json:"time"`
}

// Version is one of the prompts that the user has sent at the same position of a conversation.
type Version struct {
	ChatID    string
	PromptKey string
}

// ForkForResend copies the conversation up to but without a prompt, for a new version of it with promptText.
func (c *Chat) ForkForResend(promptKey, promptText string) (*Chat, error) {
	entries, end, err := c.locatePrompt(promptKey, nil)
	if err != nil {
		return nil, err
	}
	infos, err := c.store.List()
	if err != nil {
		return nil, err
	}
	title, _ := splitVersionNumber(summarizeEntries(entries).Title)
	// A title that was derived from the replaced prompt follows the edit.
	if title == deriveTitle(entries[end]) && summarizeEntries(entries[:end]).Prompts == 0 {
		title = cmp.Or(formatOneLine(promptText, maxDerivedTitleRunes), title)
	}
	title = cmp.Or(formatOneLine(title, maxTitle-20), "Untitled")
	lastNumber := 0
	for _, info := range infos {
		if otherTitle, number := splitVersionNumber(info.Title); otherTitle == title {
			lastNumber = max(lastNumber, number)
		}
	}
	if lastNumber > 0 {
		title = fmt.Sprintf("%s%s%d)", title, versionLabel, lastNumber+1)
	}
	return c.writeFork(entries, end, title)
}

// splitVersionNumber returns 1 for a title without a number.
func splitVersionNumber(title string) (baseTitle string, number int) {
	if index := strings.LastIndex(title, versionLabel); index >= 0 {
		digits, isClosed := strings.CutSuffix(title[index+len(versionLabel):], ")")
		if parsed, err := strconv.ParseUint(digits, 10, 24); err == nil && isClosed {
			return title[:index], int(parsed)
		}
	}
	return title, 1
}

// ListVersions returns, for each of promptKeys that has several stored versions, these versions, oldest first.
func (s *Store) ListVersions(promptKeys []string) (map[string][]Version, error) {
	infos, err := s.List()
	isStored, resendsByOriginalKey := map[string]bool{}, map[string][]Info{}
	for _, info := range infos {
		isStored[info.ID] = true
		if info.Resend != nil {
			resendsByOriginalKey[info.Resend.OriginalKey] = append(resendsByOriginalKey[info.Resend.OriginalKey], info)
		}
	}
	versionsByKey := map[string][]Version{}
	for _, originalKey := range slices.Sorted(maps.Keys(resendsByOriginalKey)) {
		resends := resendsByOriginalKey[originalKey]
		slices.SortFunc(resends, func(a, b Info) int { return a.Resend.Time.Compare(b.Resend.Time) })
		var versions []Version
		if originalID := resends[0].ForkedFrom; isStored[originalID] {
			versions = append(versions, Version{originalID, originalKey})
		}
		for _, info := range resends {
			versions = append(versions, Version{info.ID, info.Resend.PromptKey})
		}
		for _, version := range versions {
			if len(versions) > 1 && slices.Contains(promptKeys, version.PromptKey) {
				versionsByKey[version.PromptKey] = versions
			}
		}
	}
	return versionsByKey, err
}
