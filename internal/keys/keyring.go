package keys

import (
	"errors"
	"time"

	"github.com/zalando/go-keyring"
)

// secrets is a keyring.
type secrets interface {
	get(name string) (string, error)
	set(name, key string) error
	remove(name string) error
}

// systemKeyring is the Keychain, the Credential Manager or the Secret Service.
type systemKeyring struct{}

const service = "gryphon"

func (systemKeyring) get(name string) (string, error) {
	return callWithTimeout(func() (string, error) { return keyring.Get(service, name) })
}

func (systemKeyring) set(name, key string) error {
	_, err := callWithTimeout(func() (string, error) { return "", keyring.Set(service, name, key) })
	return err
}

func (systemKeyring) remove(name string) error {
	_, err := callWithTimeout(func() (string, error) { return "", keyring.Delete(service, name) })
	if errors.Is(err, keyring.ErrNotFound) {
		return nil
	}
	return err
}

// callWithTimeout waits one minute for call, which may block on the keyring's password dialog.
func callWithTimeout(call func() (string, error)) (string, error) {
	var value string
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-time.After(time.Minute):
		return "", errors.New("the keyring stayed locked for a minute")
	}
}
