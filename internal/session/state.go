package session

import (
	"cmp"
	"reflect"
	"sync"

	"gryphon/internal/agent"
	"gryphon/internal/config"
	"gryphon/internal/devices"
	"gryphon/internal/guard"
	"gryphon/internal/history"
	"gryphon/internal/model/catalog"
	"gryphon/internal/prompt"
	"gryphon/internal/provider"
	"gryphon/rules"
	"gryphon/streamjson"
)

// ProviderDefault, as a model or an effort, leaves the choice to the provider.
const ProviderDefault = "default"

// snapshot is the part of a session that all goroutines read. Its maps and slices are replaced, never modified.
type snapshot struct {
	providers provider.Table
	catalog   catalog.Catalog
	fileList  *prompt.FileListCache

	settings config.Settings
	policy   rules.Policy
	chat     *history.Chat
	info     history.Info // as of the last usage report
	guard    *guard.Guard

	// The user's choices in this session, which override the settings.
	chosenProvider, chosenEffort string
	chosenModels                 map[string]string // by provider
	mode                         rules.Mode
	autoProvider                 string // what provider.Auto resolved to

	device          *devices.Device // sent the current turn's prompt
	isYOLOSuspended bool            // until the end of that turn, or until a mode is selected

	launched       agent.ModelSelection // of the latest agent; zero until it has started
	reportedModel  string               // that agent's name for its model
	isNative       bool                 // a vendor's own TUI is running
	selfTestResult streamjson.SandboxState
	activity       streamjson.Activity
	queue          []streamjson.Queued
	isQueuePaused  bool
	undoProgress   *streamjson.UndoProgress
}

// state holds the current snapshot, and emits a Status event whenever an update changes the status.
type state struct {
	events *eventDispatcher

	mutex           sync.Mutex
	current         snapshot
	publishedStatus streamjson.State
}

func (s *state) get() snapshot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.current
}

// update calls modify under the mutex.
func (s *state) update(modify func(*snapshot)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	modify(&s.current)
	if status := s.current.getStatus(); !reflect.DeepEqual(status, s.publishedStatus) {
		s.publishedStatus = status
		s.events.postEvent(streamjson.Event{Type: streamjson.Status, State: &status})
	}
}

func (s *state) setActivity(activity streamjson.Activity) {
	s.update(func(current *snapshot) { current.activity = activity })
}

func (s *state) replaceActivity(expected, next streamjson.Activity) {
	s.update(func(current *snapshot) {
		if current.activity == expected {
			current.activity = next
		}
	})
}

// getSelection returns what answers the next prompt.
func (s snapshot) getSelection() agent.ModelSelection {
	name := cmp.Or(s.chosenProvider, s.getStoredProvider(), s.settings.Provider)
	if name == provider.Auto {
		name = s.autoProvider
	}
	resolveValue := func(chosen, configured string) string {
		if chosen == ProviderDefault {
			return ""
		}
		return cmp.Or(chosen, configured)
	}
	return agent.ModelSelection{
		Provider: name,
		Model:    resolveValue(s.chosenModels[name], s.settings.Models[name]),
		Effort:   resolveValue(s.chosenEffort, s.settings.Effort),
	}
}

// getStoredProvider returns the chat's own provider, or "" until one has received a prompt of the chat or of its original.
func (s snapshot) getStoredProvider() string {
	name := cmp.Or(s.info.SelectedProvider, s.info.Provider)
	if _, isKnown := s.providers.Find(name); !isKnown || s.info.Provider == "" && s.info.ForkedFrom == "" {
		return ""
	}
	return name
}

// resolveAutoProvider returns "" unless the setting is provider.Auto. It may query the system's key store.
func (s snapshot) resolveAutoProvider() string {
	if s.settings.Provider != provider.Auto {
		return ""
	}
	return s.providers.ResolveDefault(s.settings)
}

// isAutoCompacted reports whether this process compacts the context of the named provider.
func (s snapshot) isAutoCompacted(providerName string) bool {
	row, _ := s.providers.Find(providerName)
	return row.Kind == provider.API && s.settings.AutoCompact
}

func (s snapshot) getStatus() streamjson.State {
	next := s.getSelection()
	status := streamjson.State{
		ChatID: s.chat.ID, Title: s.info.Title,
		Provider: next.Provider, Model: next.Model, Effort: next.Effort, Mode: string(s.getMode()),
		Activity: s.activity, Guarded: next.Provider != "" && s.launched.Provider == next.Provider,
		Sandbox: s.getSandboxState(), UndoProgress: s.undoProgress,
		Usage: s.info.Usage, Unpriced: s.info.Unpriced, Queue: s.queue, IsQueuePaused: s.isQueuePaused,
	}
	if status.Guarded && s.launched.Model == next.Model {
		status.Model = cmp.Or(s.reportedModel, next.Model)
	}
	if status.Provider != s.info.Provider || status.Model != "" && status.Model != s.info.Model {
		status.Usage.Window = 0 // it was reported for another model
	}
	status.Usage.Window = s.catalog.Find(status.Model, status.Usage.Window).Window
	return status
}

func (s *snapshot) setMode(mode rules.Mode) {
	s.mode, s.isYOLOSuspended = mode, false
	s.guard.SetMode(mode)
}

func (s snapshot) getPromptBuilder() prompt.Builder {
	return prompt.Builder{Vault: s.settings.Vault, Guard: s.guard, Files: s.fileList}
}
