package spawn

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// npmShim has the lines of npm's shim that matter, around the given options and script.
func npmShim(rest string) string {
	return "@ECHO off\r\nSET dp0=%~dp0\r\nIF EXIST \"%dp0%\\node.exe\" (\r\n  SET \"_prog=%dp0%\\node.exe\"\r\n) ELSE (\r\n  SET \"_prog=node\"\r\n)\r\n" +
		"endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & \"%_prog%\" " + rest + " %*\r\n"
}

func TestShimIsRead(t *testing.T) {
	directory := filepath.Join(t.TempDir(), `a & b %PATH% 畑`)
	script := func(path string, options ...string) launch {
		return launch{"node.exe", append([]string{}, options...), filepath.Join(directory, path)}
	}
	for shim, expected := range map[string]launch{
		npmShim(`"%dp0%\node_modules\@v\tool\cli.js"`):                             script("node_modules/@v/tool/cli.js"),
		npmShim(`--no-warnings=DEP0040 "%dp0%\..\my tool\cli"`):                    script("../my tool/cli", "--no-warnings=DEP0040"),
		"SET dp0=%~dp0\r\n\"%dp0%\\bin\\tool.exe\"   %*\r\n":                       {file: filepath.Join(directory, "bin/tool.exe")},
		"@IF EXIST x (\n) ELSE (\n  node  \"%~dp0\\global\\cli.js\" %*\n)\n":       script("global/cli.js"),
		"@\"%~dp0\\..\\.bin\\tool.cmd\"   %*":                                      {file: filepath.Join(directory, "../.bin/tool.cmd")},
		"SET \"N=%~dp0\\node.exe\"\nSET \"JS=%~dp0\\npx.js\"\n\"%N%\" \"%JS%\" %*": script("npx.js"),

		"":                            {},
		"volta run %~n0 %*":           {},
		`python "%~dp0\tool.py" %*`:   {},
		`node cli.js %*`:              {},
		`node "%APPDATA%\cli.js" %*`:  {},
		`node "%~dp0\cli.js" %1 %2`:   {},
		`node "%~dp0\cli.js" exec %*`: {},
	} {
		if got, ok := readShim(directory, shim); ok != (expected.file != "") || ok && !reflect.DeepEqual(got, expected) {
			t.Errorf("%q: got %+v, %t", shim, got, ok)
		}
	}
}

func FuzzShimNamesAFullPathOrNothing(f *testing.F) {
	f.Add(npmShim(`--x "%dp0%\cli.js"`))
	directory := f.TempDir()
	f.Fuzz(func(t *testing.T, shim string) {
		if got, ok := readShim(directory, shim); ok && (!filepath.IsAbs(got.file) || strings.ContainsAny(got.file, "%\x00") || got.interpreter != "" && got.interpreter != "node.exe") {
			t.Errorf("got %+v", got)
		}
	})
}
