package inside

import (
	"reflect"
	"testing"
)

func FuzzDecodedSpecSurvivesEncoding(f *testing.F) {
	seed, err := (&Spec{Path: "/bin/sh", Args: []string{"sh", ""}, Mounts: []Mount{{Path: "/v", Inode: 7}}, HasNetwork: true}).Encode()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(seed[headerSize:]))
	f.Fuzz(func(t *testing.T, payload string) {
		spec, err := decodeSpec(payload)
		if err != nil {
			return
		}
		encoded, err := spec.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if decodedAgain, err := decodeSpec(string(encoded[headerSize:])); err != nil || !reflect.DeepEqual(decodedAgain, spec) {
			t.Errorf("decoded %+v (%v), expected %+v", decodedAgain, err, spec)
		}
	})
}
