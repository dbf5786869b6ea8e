package relay

import (
	"reflect"
	"testing"
)

func FuzzDecodedRequestSurvivesEncoding(f *testing.F) {
	f.Add(Request{ID: "a", Script: "ls", Dir: "/v", Env: []string{"A=1", ""}, IsOutputMerged: true}.encode())
	f.Fuzz(func(t *testing.T, message []byte) {
		request, err := DecodeRequest(message)
		if err != nil {
			return
		}
		if decodedAgain, err := DecodeRequest(request.encode()); err != nil || !reflect.DeepEqual(decodedAgain, request) {
			t.Errorf("decoded %+v (%v), expected %+v", decodedAgain, err, request)
		}
	})
}
