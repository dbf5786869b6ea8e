//go:build !linux

package sandbox

type spareSlot struct{}

// Prestart has no effect, since only Linux has a part of a sandbox that does not depend on the profile.
func (l *Launcher) Prestart() {}

// DiscardSpare has no effect.
func (l *Launcher) DiscardSpare() {}
