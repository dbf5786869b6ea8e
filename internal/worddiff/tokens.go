package worddiff

import (
	"slices"
	"sort"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// The lcs package searches about this many differences, and reports what lies between them as one.
const lcsSearchLimit = 100

// maxAnchorDepth bounds the recursion of addAnchoredDiffs, each level of which is linear in the input.
const maxAnchorDepth = 4

type differ struct {
	before, after []string
	diffs         []lcs.Diff
}

// DiffTokens returns the sorted differences between two lists of lines or words.
func DiffTokens(before, after []string) []lcs.Diff {
	d := differ{before: before, after: after}
	d.addAnchoredDiffs(lcs.Diff{End: len(before), ReplEnd: len(after)}, 0)
	slices.SortFunc(d.diffs, func(a, b lcs.Diff) int { return a.Start + a.ReplStart - b.Start - b.ReplStart })
	return d.diffs
}

func countTokens(region lcs.Diff) int {
	return region.End - region.Start + region.ReplEnd - region.ReplStart
}

// addAnchoredDiffs splits a region that exceeds lcsSearchLimit at its anchors, as patience diff does.
func (d *differ) addAnchoredDiffs(region lcs.Diff, depth int) {
	var anchors []anchor
	if countTokens(region) > lcsSearchLimit && depth < maxAnchorDepth {
		anchors = findAnchors(d.before[region.Start:region.End], d.after[region.ReplStart:region.ReplEnd])
	}
	if len(anchors) == 0 {
		d.addDiffs(region)
		return
	}
	rest := region
	for _, anchor := range anchors {
		oldIndex, newIndex := region.Start+anchor.oldIndex, region.ReplStart+anchor.newIndex
		d.addAnchoredDiffs(lcs.Diff{Start: rest.Start, End: oldIndex, ReplStart: rest.ReplStart, ReplEnd: newIndex}, depth+1)
		rest.Start, rest.ReplStart = oldIndex+1, newIndex+1
	}
	d.addAnchoredDiffs(rest, depth+1)
}

// addDiffs searches again in each part of region that lcs left unsearched.
func (d *differ) addDiffs(region lcs.Diff) {
	for pending := []lcs.Diff{region}; len(pending) > 0; {
		region, pending = pending[len(pending)-1], pending[:len(pending)-1]
		before, after := d.before[region.Start:region.End], d.after[region.ReplStart:region.ReplEnd]
		if slices.Equal(before, after) {
			continue
		}
		for _, diff := range lcs.DiffLines(before, after) {
			diff.Start, diff.End = region.Start+diff.Start, region.Start+diff.End
			diff.ReplStart, diff.ReplEnd = region.ReplStart+diff.ReplStart, region.ReplStart+diff.ReplEnd
			if diff != region && countTokens(diff) > lcsSearchLimit/2 {
				pending = append(pending, diff)
			} else {
				d.diffs = append(d.diffs, diff)
			}
		}
	}
}

// anchor is a token that occurs exactly once in each of two lists.
type anchor struct{ oldIndex, newIndex int }

// findAnchors returns the longest sequence of anchors that has the same order in both lists.
func findAnchors(before, after []string) []anchor {
	type occurrences struct{ oldCount, newCount, newIndex int32 }
	byToken := map[string]occurrences{}
	for _, token := range before {
		entry := byToken[token]
		entry.oldCount++
		byToken[token] = entry
	}
	for index, token := range after {
		if entry := byToken[token]; entry.oldCount == 1 {
			byToken[token] = occurrences{1, entry.newCount + 1, int32(index)}
		}
	}
	type node struct {
		anchor
		previous *node
	}
	var tails []*node // tails[i] ends the sequence of length i+1 that has the lowest newIndex
	for index, token := range before {
		entry := byToken[token]
		if entry.newCount != 1 {
			continue
		}
		current := &node{anchor: anchor{index, int(entry.newIndex)}}
		length := sort.Search(len(tails), func(i int) bool { return tails[i].newIndex > current.newIndex })
		if length > 0 {
			current.previous = tails[length-1]
		}
		if length == len(tails) {
			tails = append(tails, nil)
		}
		tails[length] = current
	}
	anchors := make([]anchor, len(tails))
	for index := len(tails) - 1; index >= 0; index-- {
		anchors[index] = tails[index].anchor
		if index > 0 {
			tails[index-1] = tails[index].previous
		}
	}
	return anchors
}
