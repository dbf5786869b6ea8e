package acp

import (
	"context"

	"gryphon/internal/acp/wire"
	"gryphon/internal/app"
	"gryphon/internal/base/collections"
	"gryphon/internal/config"
	"gryphon/internal/history"
	"gryphon/internal/prompt"
	"gryphon/internal/session"
	"gryphon/internal/slash"
)

func (s *server) forkAfterTurn(_ context.Context, request wire.ForkRequest) (wire.ForkResult, error) {
	return s.forkChat(request.SessionRequest, func(open *session.Session) (*history.Chat, error) {
		return app.ForkAfterTurn(open, request.PromptKey)
	})
}

func (s *server) forkForResend(_ context.Context, request wire.ResendRequest) (wire.ForkResult, error) {
	return s.forkChat(request.SessionRequest, func(open *session.Session) (*history.Chat, error) {
		return app.ForkForResend(open, request.PromptKey, request.Text)
	})
}

func (s *server) forkChat(request wire.SessionRequest, createFork func(*session.Session) (*history.Chat, error)) (wire.ForkResult, error) {
	c, err := s.getChat(request.SessionID)
	if err != nil {
		return wire.ForkResult{}, err
	}
	fork, err := createFork(c.session)
	if err != nil {
		return wire.ForkResult{}, err
	}
	return wire.ForkResult{ChatID: fork.ID}, nil
}

// checkResend returns the error that sending the prompt would give, before the client undoes files or forks.
func (s *server) checkResend(ctx context.Context, request wire.ResendRequest) (wire.Empty, error) {
	c, err := s.getChat(request.SessionID)
	if err == nil {
		source := slash.PromptSource{ChatID: c.session.GetChat().ID, PromptKey: request.PromptKey, OmittedIndexes: request.OmittedIndexes}
		_, err = slash.ParseResend(ctx, c.session, session.NewRequest(prompt.Content{Text: request.Text}), source)
	}
	return wire.Empty{}, err
}

func listVersions(vaultPaths config.VaultPaths, request wire.VersionsRequest) (wire.VersionGroups, error) {
	versionsByKey, err := history.Open(vaultPaths).ListVersions(request.PromptKeys)
	groups := []wire.VersionGroup{}
	for key, versions := range versionsByKey {
		groups = append(groups, wire.VersionGroup{PromptKey: key,
			Versions: collections.Map(versions, func(version history.Version) wire.PromptVersion { return wire.PromptVersion(version) })})
	}
	return wire.VersionGroups{Groups: groups}, err
}

func findMissingChats(vaultPaths config.VaultPaths, request wire.ChatIDs) (wire.ChatIDs, error) {
	missingIDs, err := history.Open(vaultPaths).FindMissing(request.ChatIDs)
	return wire.ChatIDs{ChatIDs: append([]string{}, missingIDs...)}, err
}
