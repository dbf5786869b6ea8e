//go:build !linux && !darwin

package vault

import (
	"errors"
	"os"
)

// Flushing a volume needs administrator rights on Windows, so each file is synced.

func prepareDeviceSync(*os.File) (device uint64, isPrepared bool) { return 0, false }

func supportsDeviceSync(*os.File) bool { return false }

func syncDevice(*os.File) error { return errors.ErrUnsupported }
