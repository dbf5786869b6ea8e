package history

import (
	"bytes"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gryphon/streamjson"
)

func TestStreamedTextRoundTrips(t *testing.T) {
	chat := newStore(t).New()
	deltas := []string{"pl", "ain", " \"quoted\" ", "back\\slash\n", "東京", "\u2028", `"}`}
	recordTurn(chat, "one", deltas...)
	assertEqual(t, listTexts(mustGet(chat.Entries())), []string{"one", strings.Join(deltas, "")})
}

func TestToolInputWithDuplicateNamesOrInvalidUTF8IsNotDamage(t *testing.T) {
	for _, input := range []string{`{"path":"a","path":"b"}`, "{\"path\":\"\xff\"}", `{"path":"\ud800"}`} {
		chat := newStore(t).New()
		panicOnError(chat.Append(Entry{Event: streamjson.Event{Type: streamjson.ToolCall, Input: []byte(input)}}))
		assertEqual(t, string(mustGet(chat.Entries())[0].Input), input)
	}
}

func TestCorruptedLineDoesNotAffectLaterTurns(t *testing.T) {
	chat := newStore(t).New()
	recordTurn(chat, "one", "pl", "ain", " \"quoted\" ", "東京")
	firstTurn := mustGet(os.ReadFile(chat.path()))
	recordTurn(chat, "two", "a", "b", "c")
	secondTurn := mustGet(os.ReadFile(chat.path()))[len(firstTurn):]
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		lines := slices.Collect(bytes.Lines(bytes.Clone(firstTurn)))
		switch i, j := random.IntN(len(lines)-1), random.IntN(len(lines)); random.IntN(5) {
		case 0:
			lines = slices.Delete(lines, i, i+1)
		case 1:
			lines = slices.Insert(lines, i, lines[j])
		case 2:
			lines[i], lines[j] = lines[j], lines[i]
		case 3:
			lines[i] = lines[i][:random.IntN(len(lines[i]))]
		case 4:
			lines[i][random.IntN(len(lines[i]))] = "\"\\\x00\xff\r 1"[random.IntN(7)]
		}
		panicOnError(os.WriteFile(chat.path(), bytes.Join(append(lines, secondTurn), nil), 0o600))
		actual := listTexts(mustGet(chat.Entries()))
		assertEqual(t, actual[len(actual)-2:], []string{"two", "abc"})
	}
}

// fillFields sets every stored field of value to a non-zero value.
func fillFields(value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		for field, fieldValue := range value.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				fillFields(fieldValue)
			}
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fillFields(value.Elem())
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fillFields(value.Index(0))
	case reflect.String:
		value.SetString("text")
	case reflect.Bool:
		value.SetBool(true)
	default:
		value.Set(reflect.ValueOf('7').Convert(value.Type())) // as the only byte of Input, this is valid JSON
	}
}

// Entries are encoded and decoded by different JSON packages.
func TestEveryEntryFieldRoundTrips(t *testing.T) {
	expected := Entry{Time: time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)}
	fillFields(reflect.ValueOf(&expected).Elem())
	chat := newStore(t).New()
	panicOnError(chat.Append(expected))
	assertEqual(t, mustGet(chat.Entries()), []Entry{expected})
}
