package session

import (
	"slices"
	"sync"

	"gryphon/internal/config"
)

// addedDirectories holds the directories that the user has added to one session.
type addedDirectories struct {
	mutex sync.Mutex
	paths []string
}

func (a *addedDirectories) addPaths(paths ...string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.paths = append(a.paths, paths...)
}

func (a *addedDirectories) listPaths() []string {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return slices.Clone(a.paths)
}

// extendLoader returns a function like loadSettings that also has the directories in AddDirs. One that no longer
// exists is left out, since the chat could otherwise not continue.
func (a *addedDirectories) extendLoader(loadSettings func() (config.Settings, error)) func() (config.Settings, error) {
	return func() (config.Settings, error) {
		settings, err := loadSettings()
		a.mutex.Lock()
		defer a.mutex.Unlock()
		for _, path := range a.paths {
			if resolved, _ := settings.ResolveAddedDirectory(path); resolved == path {
				settings.AddDirs = append(slices.Clip(settings.AddDirs), path)
			}
		}
		return settings, err
	}
}

// AddDirectory lets tools use path until the session is closed. Call it between turns.
func (s *Session) AddDirectory(path string) error {
	resolved, err := s.Settings.Get().ResolveAddedDirectory(path)
	if err != nil {
		return err
	}
	s.addedDirectories.addPaths(resolved)
	return s.Settings.Reload()
}
