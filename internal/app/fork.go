package app

import (
	"gryphon/internal/history"
	"gryphon/internal/session"
	"gryphon/streamjson"
)

// ForkAfterTurn copies the chat of s up to the end of the turn of promptKey. s stays in its chat.
func ForkAfterTurn(s *session.Session, promptKey string) (*history.Chat, error) {
	fork, err := s.GetChat().ForkAfterTurn(promptKey)
	if err != nil {
		return nil, err
	}
	return fork, copyProviderChoice(s, fork)
}

// ForkForResend copies the chat of s up to promptKey, for a new version of that prompt. s stays in its chat.
func ForkForResend(s *session.Session, promptKey, promptText string) (*history.Chat, error) {
	fork, err := s.GetChat().ForkForResend(promptKey, promptText)
	if err != nil {
		return nil, err
	}
	return fork, copyProviderChoice(s, fork)
}

// copyProviderChoice keeps fork from using the provider of an earlier turn, or the one for new chats.
func copyProviderChoice(s *session.Session, fork *history.Chat) error {
	return fork.Append(history.Entry{Event: streamjson.Event{Type: history.ProviderChoice, Provider: s.GetSelection().Provider}})
}
