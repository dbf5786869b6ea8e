package provider

import (
	"strings"

	"gryphon/internal/base/remedy"
	"gryphon/spawn"
	"gryphon/streamjson"
)

// ErrNoProvider means that Auto found no available provider.
var ErrNoProvider = streamjson.Errorf(streamjson.NotInstalled, "found %s",
	strings.TrimSpace(remedy.ConnectProvider.Format()+" "+spawn.GetConfinementHint()))
