package config

import (
	"errors"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"gryphon/internal/base/lazyregexp"
)

// Unit is a unit that the settings screen offers for a Duration or a Size.
type Unit struct {
	Symbol, Name string
	factor       int64 // in nanoseconds or bytes
}

var unitsByKind = map[Kind][]Unit{
	Duration: {
		{"s", "seconds", int64(time.Second)}, {"m", "minutes", int64(time.Minute)},
		{"h", "hours", int64(time.Hour)}, {"d", "days", int64(24 * time.Hour)},
	},
	Size: {{"MB", "MB", 1e6}, {"GB", "GB", 1e9}},
}

// ListUnits returns the units of kind, smallest first, or nil if it has none.
func ListUnits(kind Kind) []Unit { return unitsByKind[kind] }

// SplitQuantity expresses a valid Duration or Size in the largest unit that gives a whole number, else in the smallest.
func SplitQuantity(kind Kind, text string) (number string, unit Unit) {
	amount, _ := parseSize(text)
	if kind == Duration {
		duration, _ := ParseDuration(text)
		amount = int64(duration)
	}
	unit = unitsByKind[kind][0]
	for _, candidate := range unitsByKind[kind] {
		if amount > 0 && amount%candidate.factor == 0 {
			unit = candidate
		}
	}
	return strconv.FormatFloat(float64(amount)/float64(unit.factor), 'f', -1, 64), unit
}

var (
	// A comma before three digits may separate thousands, so it is left to be rejected.
	decimalCommaPattern = lazyregexp.New(`^(\d+),(\d{1,2}\D)`)
	unitNameReplacer    = strings.NewReplacer(
		"seconds", "s", "second", "s", "secs", "s", "sec", "s", "minutes", "m", "minute", "m", "mins", "m", "min", "m",
		"hours", "h", "hour", "h", "hrs", "h", "hr", "h", "days", "d", "day", "d")
)

// normalizeQuantity returns text in lower case, with ASCII digits and a decimal point, and without spaces or format characters.
func normalizeQuantity(text string) string {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }
	text = strings.Join(strings.FieldsFunc(strings.ToLower(norm.NFKC.String(text)), isSeparator), "")
	return decimalCommaPattern().ReplaceAllString(text, "$1.$2")
}

// ParseDuration is time.ParseDuration with days ("30d"), unit names ("2 hours") and spaces allowed.
func ParseDuration(text string) (time.Duration, error) {
	text = unitNameReplacer.Replace(normalizeQuantity(text))
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseFloat(number, 64); err == nil && days >= 0 && days <= 100_000 {
			return time.Duration(days * float64(24*time.Hour)), nil
		}
	} else if d, err := time.ParseDuration(text); err == nil && d >= 0 {
		return d, nil
	}
	return 0, errors.New("use a number and a unit, as in 45 seconds, 30 minutes or 7 days")
}

func parseSize(text string) (int64, error) {
	text = strings.ToUpper(normalizeQuantity(text))
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	units := map[string]float64{"KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KIB": 1 << 10, "MIB": 1 << 20, "GIB": 1 << 30, "TIB": 1 << 40}
	n, err := strconv.ParseFloat(number, 64)
	if bytes := n * units[text[len(number):]]; err == nil && bytes >= 100e3 && bytes <= 1e18 {
		return int64(bytes + 0.5), nil
	}
	return 0, errors.New("use a size of at least 100KB, as in 50MB or 2GB")
}
