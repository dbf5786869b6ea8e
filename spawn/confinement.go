package spawn

import (
	"fmt"
	"os"
)

// GetConfinementHint returns a message on why Flatpak or Snap may hide an installed program and what to do, or ""
// outside both.
func GetConfinementHint() string {
	if id := os.Getenv("FLATPAK_ID"); id != "" {
		return fmt.Sprintf("Gryphon is running inside Flatpak (%[1]s), which hides the system's programs. "+
			"Use the application's AppImage or deb, or an API key. Or keep the CLI and Node.js in your home folder, as nvm does, "+
			"and if need be show that folder with 'flatpak override --user --filesystem=FOLDER %[1]s'.", id)
	}
	if name := os.Getenv("SNAP_NAME"); name != "" {
		return fmt.Sprintf("Gryphon is running inside a Snap (%s), whose confinement can hide programs. "+
			"If the CLI works in a terminal, use the application's AppImage or deb, or an API key.", name)
	}
	return ""
}
