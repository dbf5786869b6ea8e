package rules

import "testing"

func FuzzParseRawDiff(f *testing.F) {
	f.Add(":0 1 00 aa A\x00a.md\x00:1 1 aa aa R100\x00a.md\x00b.md\x00" +
		":1 1 aa bb M\x00b.md\x00:1 0 bb 00 D\x00b.md\x00")
	f.Add(":1 1 aa aa R100\x00a.md\x00")
	f.Fuzz(func(t *testing.T, output string) {
		changes, err := parseRawDiff(output)
		for _, change := range changes {
			if err != nil || change.From.Path+change.To.Path == "" {
				t.Errorf("%q gave %+v and %v", output, change, err)
			}
		}
	})
}

func FuzzParseFileList(f *testing.F) {
	f.Add("100644 blob aa\ta.md\x00100644 blob bb\tb\tc.md\x00")
	f.Add("100644 aa\t\x00")
	f.Fuzz(func(t *testing.T, output string) {
		files, err := parseFileList(output, 2)
		for _, file := range files {
			if err != nil || file.Path == "" || file.ObjectID == "" {
				t.Errorf("%q gave %+v and %v", output, file, err)
			}
		}
	})
}
