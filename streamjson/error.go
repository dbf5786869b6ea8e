package streamjson

import (
	"errors"
	"fmt"
)

// Code names a kind of failure that a caller can act on.
type Code string

// The kinds of failure.
const (
	NotInstalled    Code = "not_installed"
	TooOld          Code = "too_old"
	NotLoggedIn     Code = "not_logged_in" // also a missing or bad key
	NoCredit        Code = "no_credit"
	RateLimited     Code = "rate_limited"
	Overloaded      Code = "overloaded"
	Unreachable     Code = "unreachable" // the network or a proxy
	ContextOverflow Code = "context_overflow"
	Truncated       Code = "truncated"       // the reply reached the output limit
	Refused         Code = "refused"         // the model declined, and the prompt has left the context
	UnknownSession  Code = "unknown_session" // the provider no longer has the session to resume
	HookInactive    Code = "hook_inactive"
	Unguarded       Code = "unguarded" // a tool ran without a verdict
	Crashed         Code = "crashed"
	Other           Code = "other"
)

// Error is why a turn failed. Message names the cause and the next step.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error with a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// GetErrorCode returns the code of the first *Error in the chain of err, or "" if there is none.
func GetErrorCode(err error) Code {
	if coded, _ := errors.AsType[*Error](err); coded != nil {
		return coded.Code
	}
	return ""
}
