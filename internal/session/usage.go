package session

import (
	"cmp"

	"gryphon/internal/model/catalog"
	"gryphon/streamjson"
)

func isUsageAtLeast(usage streamjson.Tokens, minPercent int) bool {
	percent, isKnown := usage.Percent()
	return isKnown && percent >= minPercent
}

// usageMeter sums the usage of one turn, which may use several agents. It supplies the
// context window and the cost from the catalog if an agent does not report them.
type usageMeter struct {
	catalog catalog.Catalog
	model   string

	earlierAgents streamjson.Tokens
	currentAgent  streamjson.Tokens
	total         streamjson.Tokens
}

// startAgent prepares for reports that count from zero again.
func (m *usageMeter) startAgent() { m.earlierAgents, m.currentAgent = m.total, streamjson.Tokens{} }

// addReport takes the current agent's cumulative usage, and returns the turn's.
func (m *usageMeter) addReport(report streamjson.Event) streamjson.Tokens {
	usage, previous := *report.Usage, m.currentAgent
	entry := m.catalog.Find(cmp.Or(report.Model, m.model), usage.Window)
	usage.Window = entry.Window
	if usage.CostUSD == nil && entry.Price != nil {
		// A price can depend on the size of a request, so each request is priced separately.
		request := streamjson.Tokens{
			Input: usage.Input - previous.Input, Output: usage.Output - previous.Output,
			CacheRead: usage.CacheRead - previous.CacheRead, CacheWrite: usage.CacheWrite - previous.CacheWrite,
		}
		usage.CostUSD = addCosts(previous.CostUSD, new(entry.Price.Cost(request)))
	}
	m.currentAgent, m.total = usage, addUsage(m.earlierAgents, usage)
	return m.total
}

// addUsage sums the token counts and costs. The context size is that of later, unless it has none.
func addUsage(earlier, later streamjson.Tokens) streamjson.Tokens {
	sum := streamjson.Tokens{
		Input: earlier.Input + later.Input, Output: earlier.Output + later.Output,
		CacheRead: earlier.CacheRead + later.CacheRead, CacheWrite: earlier.CacheWrite + later.CacheWrite,
		Context: later.Context, Window: later.Window, CostUSD: addCosts(earlier.CostUSD, later.CostUSD),
	}
	if later.Context == 0 {
		sum.Context, sum.Window = earlier.Context, cmp.Or(later.Window, earlier.Window)
	}
	return sum
}

func addCosts(a, b *float64) *float64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// updateUsageLocked publishes a Usage event in the status, and returns the turn's usage. A report
// without a context size, as after a failed request, keeps the previous size.
func (t *turn) updateUsageLocked(report streamjson.Event) *streamjson.Tokens {
	usage := t.meter.addReport(report)
	t.worker.state.update(func(s *snapshot) {
		s.info.Usage = addUsage(t.log.Before.Usage, usage)
		s.info.Provider, s.info.Model = s.launched.Provider, t.meter.model
		usage.Context, usage.Window = s.info.Usage.Context, s.info.Usage.Window
	})
	return &usage
}
