package media

import (
	"bytes"
	"testing"
)

func FuzzExifSegmentIsAPartOfTheImage(f *testing.F) {
	f.Add([]byte("\xff\xe0\x00\x02\xff\xe1\x00\x08Exif\x00\x00"))
	f.Add([]byte("\xff\xe1\xff\xffExif\x00"))
	f.Fuzz(func(t *testing.T, segments []byte) {
		segment := exifSegment(append([]byte("\xff\xd8"), segments...))
		if segment != nil && (!bytes.HasPrefix(segment, []byte("\xff\xe1")) || !bytes.Contains(segments, segment)) {
			t.Errorf("exifSegment returned %q for %q", segment, segments)
		}
	})
}
