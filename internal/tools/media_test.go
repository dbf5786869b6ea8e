package tools

import (
	"bytes"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"slices"
	"testing"

	"gryphon/internal/testenv"
)

const pngHeader = "\x89PNG\r\n\x1a\n"

func blankPNG(width, height int) []byte {
	var out bytes.Buffer
	must(0, png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))))
	return out.Bytes()
}

func TestReadMedia(t *testing.T) {
	const exif = "\xFF\xE1\x00\x0AExif\x00\x00II"
	var photo, animation bytes.Buffer
	must(0, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 30, 3000)), nil))
	must(0, gif.Encode(&animation, image.NewGray(image.Rect(0, 0, 3, 2)), nil))
	content := files{
		"really a PNG.jpg": string(blankPNG(3, 2)), "wide.png": string(blankPNG(9000, 90)), "a.gif": animation.String(),
		"photo.jpg": string(slices.Insert(photo.Bytes(), 2, []byte(exif)...)), "paper.pdf": "%PDF-1.7\n%%EOF\n",
		"cut.png": string(blankPNG(3, 2)[:40]), "cut.pdf": "%PDF-1.7\n", "note.md": "GIF89a is a format",
	}
	env := newTestEnv(t, content)
	read := func(name string) Media {
		result, err := env.prepare("Read", input{"file_path": name}).Run(t.Context())
		testenv.Must(env.T, err)
		return result.Media[0]
	}
	for name, expected := range map[string]struct {
		kind          string
		width, height int
	}{
		"really a PNG.jpg": {"image/png", 3, 2}, "wide.png": {"image/png", 2000, 19}, "a.gif": {"image/png", 3, 2}, "photo.jpg": {"image/jpeg", 20, 2000},
	} {
		media := read(name)
		got, format, err := image.DecodeConfig(bytes.NewReader(media.Data))
		if err != nil || media.Type != expected.kind || "image/"+format != expected.kind || got.Width != expected.width || got.Height != expected.height {
			t.Errorf("%s became %s of %dx%d: %v", name, media.Type, got.Width, got.Height, err)
		}
	}
	if !bytes.Contains(read("photo.jpg").Data, []byte(exif)) {
		t.Error("the photo lost its orientation")
	}
	if pdf := read("paper.pdf"); pdf.Type != "application/pdf" || string(pdf.Data) != content["paper.pdf"] {
		t.Errorf("the PDF became %+v", pdf)
	}
	testenv.AssertContains(env.T, env.call("Read", input{"file_path": "cut.png"}), "error: cut.png cannot be shown")
	testenv.AssertContains(env.T, env.call("Read", input{"file_path": "cut.pdf"}), "error: cut.pdf cannot be shown")
	env.assertLines(env.call("Read", input{"file_path": "note.md"}), "     1\tGIF89a is a format")
}
