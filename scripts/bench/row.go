package main

import (
	"fmt"
	"strconv"
	"time"
)

// row compares one of our figures with another of the same kind.
type row struct {
	label    string
	ours     figure
	against  string // a peer, a floor or a fixed budget
	theirs   figure
	maxRatio float64 // the target for ours divided by theirs; zero for none
}

// figure is a time.Duration, a size or a count.
type figure fmt.Stringer

// size is a number of bytes.
type size int64

const megabyte size = 1 << 20

func (s size) String() string {
	if s < megabyte {
		return fmt.Sprintf("%d KB", s>>10)
	}
	return fmt.Sprintf("%.1f MB", float64(s)/float64(megabyte))
}

type count int

func (c count) String() string { return strconv.Itoa(int(c)) }

// String formats the row. The ratio is always ours divided by theirs, so lower is better.
func (r row) String() string {
	ours, theirs, ratio := r.ours, r.theirs, 0.0
	switch value := r.ours.(type) {
	case time.Duration:
		other, _ := r.theirs.(time.Duration)
		ours, theirs, ratio = roundDuration(value), roundDuration(other), float64(value)/float64(other)
	case size:
		other, _ := r.theirs.(size)
		ratio = float64(value) / float64(other)
	case count:
		other, _ := r.theirs.(count)
		ratio = float64(value) / float64(other)
	}
	target := ""
	if r.maxRatio > 0 {
		target = fmt.Sprintf("%.3g: MISSED", r.maxRatio)
		if ratio <= r.maxRatio {
			target = fmt.Sprintf("%.3g: met", r.maxRatio)
		}
	}
	return fmt.Sprintf("%s\t%v\t%s\t%v\t%.3g\t%s", r.label, ours, r.against, theirs, ratio, target)
}

// roundDuration rounds d to three significant digits.
func roundDuration(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
