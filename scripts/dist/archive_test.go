package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"
)

// The tar archive is covered by internal/e2e.
func TestZip(t *testing.T) {
	var out bytes.Buffer
	members := []member{{"g/gryphon-hook.exe", []byte("MZ"), 0o755}, {"g/plugin/main.js", []byte("code"), 0o644}}
	if err := writeZip(&out, members); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range members {
		if got, err := fs.ReadFile(archive, m.name); err != nil || !bytes.Equal(got, m.content) {
			t.Errorf("%s holds %q (%v)", m.name, got, err)
		}
	}
}
