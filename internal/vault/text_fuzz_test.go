package vault

import (
	"bytes"
	"testing"
)

func FuzzDecodedTextEncodesToTheSameBytes(f *testing.F) {
	for _, seed := range []string{"\ufeffa\r\n", "\xff\xfea\x00", "\xfe\xff\xd8\x00", "caf\xe9"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if text, err := DecodeText(raw); err == nil && !bytes.Equal(text.Encode(text.Body), raw) {
			t.Errorf("encoded %q, expected %q", text.Encode(text.Body), raw)
		}
	})
}
