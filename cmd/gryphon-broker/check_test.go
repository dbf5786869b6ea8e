package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"gryphon/rules"
)

// A caller may wait for each answer before it sends the next line.
func TestCheckAnswersEachLineAsItComes(t *testing.T) {
	in, questions := io.Pipe()
	answers, out := io.Pipe()
	go func() {
		out.CloseWithError(checkLines(in, out, rules.Bash, func(_ rules.Shell, command string) rules.Verdict {
			return rules.Verdict{Decision: rules.Ask, Reason: fmt.Sprint(len(command))}
		}))
	}()
	reader := bufio.NewReader(answers)
	for _, size := range []int{1, 5 << 20, 2} {
		fmt.Fprintf(questions, "{\"command\":%q}\r\n", strings.Repeat("x", size))
		expected := fmt.Sprintf(`{"verdict":"ask","rule":"","reason":"%d"}`+"\n", size)
		if actual, err := reader.ReadString('\n'); actual != expected {
			t.Fatalf("got %q, %v; expected %q", actual, err, expected)
		}
	}
	fmt.Fprint(questions, `{"command":"end"}`)
	questions.Close()
	if rest, _ := io.ReadAll(reader); !strings.Contains(string(rest), `"3"`) {
		t.Errorf("a last line without a newline got %q", rest)
	}
}
