package rules

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// createArchives returns archives with empty members of these names, by file extension.
func createArchives(t testing.TB, names ...string) map[string][]byte {
	var zipped, tarred, gzipped bytes.Buffer
	zipWriter, tarWriter, gzipWriter := zip.NewWriter(&zipped), tar.NewWriter(&tarred), gzip.NewWriter(&gzipped)
	var errs []error
	for _, name := range names {
		_, err := zipWriter.Create(name)
		errs = append(errs, err, tarWriter.WriteHeader(&tar.Header{Name: name}))
	}
	errs = append(errs, zipWriter.Close(), tarWriter.Close())
	_, err := gzipWriter.Write(tarred.Bytes())
	if err := errors.Join(append(errs, err, gzipWriter.Close())...); err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{".zip": zipped.Bytes(), ".tar": tarred.Bytes(), ".tgz": gzipped.Bytes()}
}

func TestExtractionNamesTheFilesThatItReplaces(t *testing.T) {
	vault, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	media := filepath.Join(vault, "Media")
	files := map[string][]byte{"Media/Clips/video.mp4": []byte("old"), "Media/other.mp4": []byte("old")}
	for extension, content := range createArchives(t, "./Clips/video.mp4", "new.mp4") {
		files["media"+extension] = content
	}
	files["escaping.zip"] = createArchives(t, "../other.mp4")[".zip"]
	for name, content := range files {
		name = filepath.Join(vault, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	compiled, err := New(Policy{Vault: vault})
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range []Call{
		{Command: "unzip -o media.zip -d Media"}, {Command: "tar xf media.tar -C Media"}, {Command: "cd Media && tar xzf ../media.tgz"},
		{Command: "Expand-Archive media.zip Media -Force", Shell: PowerShell},
	} {
		call.Kind = KindShell
		verdict := compiled.EvaluateCall(call, YOLO)
		if !slices.Equal(verdict.Writes, []string{media, filepath.Join(media, "Clips", "video.mp4")}) || len(verdict.Overwrites) > 0 {
			t.Errorf("%s: Writes %q, Overwrites %q", call.Command, verdict.Writes, verdict.Overwrites)
		}
	}
	for _, command := range []string{
		"unzip -oj media.zip -d Media", "tar xf media.tar --strip-components=1 -C Media", "unzip -o escaping.zip -d Media",
		"zip media.zip other.mp4; unzip -o media.zip -d Media", "cat media.tar | tar x -C Media",
	} {
		if verdict := compiled.EvaluateCall(Call{Kind: KindShell, Command: command}, YOLO); !slices.Equal(verdict.Overwrites, []string{media}) {
			t.Errorf("%s: Overwrites %q, expected the whole destination", command, verdict.Overwrites)
		}
	}
}

func FuzzListMembers(f *testing.F) {
	for _, content := range createArchives(f, "a/b.md") {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		names, err := listMembers(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
		if err == nil && slices.ContainsFunc(names, func(name string) bool { return !filepath.IsLocal(name) }) {
			t.Errorf("a member of %q leaves the destination", names)
		}
	})
}
