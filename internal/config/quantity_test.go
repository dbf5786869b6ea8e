package config

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestParseDurationAcceptsTypedForms(t *testing.T) {
	for _, text := range []string{"90m", "1h30m", "1.5 hours", "1,5 h", "90 Minutes", "90\u00a0min\r\n", "\ufeff９０ｍ", "\u200f5400 seconds"} {
		if actual, err := ParseDuration(text); err != nil || actual != 90*time.Minute {
			t.Errorf("ParseDuration(%q) = %v, %v; expected 1h30m", text, actual, err)
		}
	}
	for _, text := range []string{"90", "1,500s", "-1h", "2 months", "hours", "nand"} {
		if actual, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v; expected an error", text, actual)
		}
	}
}

func TestSplitQuantityKeepsTheAmount(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	for range 1000 {
		text := fmt.Sprint(random.IntN(5000), []string{"ms", "s", "m", "h", "d"}[random.IntN(5)])
		number, unit := SplitQuantity(Duration, text)
		expected, _ := ParseDuration(text)
		if actual, err := ParseDuration(number + unit.Symbol); err != nil || actual != expected {
			t.Fatalf("%s was split into %s %s", text, number, unit.Name)
		}
		text = fmt.Sprint(100+random.IntN(5000), []string{"KB", "MB", "MiB", "GiB"}[random.IntN(4)])
		number, unit = SplitQuantity(Size, text)
		expectedSize, _ := parseSize(text)
		if actual, err := parseSize(number + unit.Symbol); err != nil || actual != expectedSize {
			t.Fatalf("%s was split into %s %s", text, number, unit.Name)
		}
	}
}
