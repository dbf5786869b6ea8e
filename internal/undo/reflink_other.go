//go:build !linux && !darwin

package undo

import "errors"

func createReflink(string, string) error { return errors.ErrUnsupported }
