// Package guard decides every tool call of every provider.
//
// An agent calls Guard.Decide before a tool runs and Guard.RecordCallResult after it has
// ended. The tool may run only if Decision.Allowed is set.
package guard

import (
	"context"
	"fmt"
	"sync"
	"time"

	"gryphon/internal/audit"
	"gryphon/internal/devicesync"
	"gryphon/internal/provenance"
	"gryphon/internal/undo"
	"gryphon/rules"
	"gryphon/streamjson"
)

// Config holds the settings and dependencies of a Guard.
type Config struct {
	Policy rules.Policy
	Mode   rules.Mode
	Tools  []string // the only tools that may be used; empty for all

	// RequestApproval shows request to the user. It must return when ctx ends.
	// It is never called concurrently. If it is nil, calls that need approval are denied.
	RequestApproval func(ctx context.Context, request ApprovalRequest) (ApprovalResponse, error)
	ApprovalTimeout time.Duration
	// AddAllowRule stores rule and applies it with SetPolicy. If it is nil, no approval request offers a rule.
	AddAllowRule func(rule rules.AllowRule) error

	Emit func(streamjson.Event) // gets a Verdict event for every decision
	// Audit records every decision. A call that cannot be recorded is denied.
	Audit func(audit.Record) error
	// Observe gets each allowed call that has ended, with the output that the model receives. It may be nil.
	Observe func(call rules.Call, verdict rules.Verdict, output string)

	Undo *undo.Store       // backs up the files that calls change; nil disables undo
	Tags *provenance.Store // tracks untrusted content; nil disables tracking and framing
	// DeviceNotes has the notes with unsynced changes on paired devices. It may be nil.
	DeviceNotes *devicesync.Store
}

// Guard decides the tool calls of one conversation. It is safe for concurrent use.
type Guard struct {
	config       Config
	approvalSlot chan struct{} // semaphore, held during an approval request

	mu              sync.Mutex
	rules           *rules.Rules
	mode            rules.Mode
	rememberedFiles map[string]bool    // files whose unprotected edits need no further approval
	turn            *turn              // nil between turns
	taintSource     *provenance.Source // source of the latest untrusted content
	knownURLs       provenance.URLs    // typed by the user or contained in a tool result
	loadHistory     func()             // restores taintSource and knownURLs from stored events, once
	context         contextState
	sandbox         SandboxConfig

	agentDirectories     rules.AgentDirectories
	userSkillDirectories []string
	instructionFiles     []string

	unsentReviewMessages []string // see TakeReviewMessages
}

// The values of Decision.By.
const (
	ByPolicy     = "policy"
	ByUser       = "user"
	ByAllowRule  = "rule" // Verdict.AllowRule names it
	ByRemembered = "remembered"
	ByNoResponse = "nobody" // an approval request got no response
)

// DenialPrefix starts the message that the model receives for a denied call.
const DenialPrefix = "Gryphon denied this call. "

// Decision is the final outcome of a call, after any approval request.
type Decision struct {
	Allowed bool
	By      string
	Verdict rules.Verdict
	Message string // for the model, if the call is denied

	userMessage    string // the user's part of Message
	answeredOn     string // ApprovalResponse.DeviceName
	hasUndoWarning bool   // the approval request showed that undo may fail
	undoCall       *undo.Call
	command        *confinedCommand // set for an allowed call with IsConfined
}

// New returns a Guard, or an error if config.Policy contains an invalid rule.
func New(config Config) (*Guard, error) {
	compiled, err := rules.New(config.Policy)
	if err != nil {
		return nil, err
	}
	return &Guard{
		config:          config,
		approvalSlot:    make(chan struct{}, 1),
		rules:           compiled,
		mode:            config.Mode,
		rememberedFiles: map[string]bool{},
		knownURLs:       provenance.URLs{},
		loadHistory:     func() {},
	}, nil
}

// GetRules returns the compiled form of the current policy.
func (g *Guard) GetRules() *rules.Rules {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rules
}

// GetMode returns the current mode.
func (g *Guard) GetMode() rules.Mode {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.mode
}

// SetMode applies mode immediately, also to a call whose approval request is pending.
func (g *Guard) SetMode(mode rules.Mode) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.mode = mode
}

// GetApprovalTimeout returns the maximum time that Decide waits for an approval response.
func (g *Guard) GetApprovalTimeout() time.Duration { return g.config.ApprovalTimeout }

// WouldAsk reports whether Decide would send an approval request for call now. It has no side effects.
func (g *Guard) WouldAsk(call rules.Call) bool {
	_, isDecided := g.decideWithoutApproval(call)
	return !isDecided && g.config.RequestApproval != nil
}

// Decide evaluates call, requests approval if the verdict requires it, backs up the call's targets, and records the
// decision in the audit log and as an event. If ctx ends during an approval request, the call is denied.
func (g *Guard) Decide(ctx context.Context, call rules.Call) Decision {
	t := g.getCurrentTurn()
	if t != nil && g.checkDenials(t) != nil {
		return g.Refuse(call, "turn.stopped", "The turn was stopped.")
	}
	pendingReviews := g.listPendingReviews(t)
	if len(pendingReviews) > 0 { // the CLI's hook timeout is already running
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, g.config.ApprovalTimeout)
		defer cancel()
	}
	if reason := g.awaitReviews(ctx, t, pendingReviews); reason != "" {
		return g.Refuse(call, ruleReverted, reason)
	}
	if t != nil && t.changes != nil && g.GetMode() != rules.Plan {
		t.changes.Warm()
	}
	decision, isDecided := g.decideWithoutApproval(call)
	if !isDecided {
		decision = g.requestApproval(ctx, call, decision.Verdict)
	}
	decision = g.beginUndoTracking(ctx, t, call, denyIfDiskFull(call, decision))
	if !decision.Allowed {
		g.watchDeniedTargets(t, call, decision.Verdict)
	}
	recorded := g.recordDecision(call, decision)
	if !recorded.Allowed && decision.undoCall != nil {
		_, _ = decision.undoCall.End() // the call has not run
	}
	if recorded.Allowed {
		g.recordAllowedCall(call, recorded.Verdict)
		if call.IsConfined {
			recorded.command = &confinedCommand{turn: t, call: call}
			g.prestartSandbox(recorded.Verdict)
		}
	}
	// A command's output can reach the model while it still runs.
	if recorded.Allowed && g.config.Tags != nil && isDownload(call, recorded.Verdict) {
		g.setTaintSource(g.getContentSource(call, recorded.Verdict))
	}
	return recorded
}

// Refuse denies call and records the denial. An agent uses it for a reason that the rules cannot detect.
func (g *Guard) Refuse(call rules.Call, rule, reason string) Decision {
	return g.recordDecision(call, newRuleDenial(rule, reason))
}

// decideWithoutApproval applies the rules, the tool list and the remembered approvals to call. If isDecided is false,
// the call needs approval and only decision.Verdict is set.
func (g *Guard) decideWithoutApproval(call rules.Call) (decision Decision, isDecided bool) {
	if denial, isDenied := g.checkConfinement(call); isDenied {
		return denial, true
	}
	// Loading the history is slow, and only a memory write depends on it.
	call.HasUntrustedContent = call.Kind != rules.KindRead && g.hasMemoryDirectory() && g.getTaintSource() != nil
	verdict := g.addSyncConflict(g.GetRules().EvaluateWithAllowRules(g.addURLs(call), g.GetMode()))
	switch {
	case !g.isToolAllowed(call, verdict):
		return g.newToolNotListedDenial(call), true
	case hasSyncConflict(verdict): // no allow rule or remembered approval covers it
	case verdict.AllowRule != nil:
		return Decision{Allowed: true, By: ByAllowRule, Verdict: verdict}, true
	case verdict.Decision == rules.Allow:
		return Decision{Allowed: true, By: ByPolicy, Verdict: verdict}, true
	case verdict.Decision != rules.Ask:
		return newDenial(verdict, ByPolicy, ""), true
	case g.isRemembered(call, verdict):
		return Decision{Allowed: true, By: ByRemembered, Verdict: verdict}, true
	}
	return Decision{Verdict: verdict}, false
}

// recordDecision writes the audit record and emits the Verdict event. It returns decision, or a denial if the audit
// record of an allowed call cannot be written.
func (g *Guard) recordDecision(call rules.Call, decision Decision) Decision {
	if err := g.writeAuditRecord(call, decision); err != nil && decision.Allowed {
		decision = newRuleDenial("audit.failed", "It cannot be put on record: "+err.Error())
	} else if err != nil {
		g.emitNotice("A call was denied, but that is not on record: %v.", err)
	}
	g.config.Emit(streamjson.Event{
		Type: streamjson.Verdict, ID: call.ID, Tool: call.Tool, Title: FormatCallTitle(call),
		Verdict: decision.formatOutcome(), Rule: decision.Verdict.Rule, Reason: decision.Verdict.Reason, By: decision.By,
		Text: decision.userMessage,
	})
	return decision
}

func (g *Guard) writeAuditRecord(call rules.Call, decision Decision) error {
	if g.config.Audit == nil {
		return nil
	}
	record := audit.Describe(call)
	record.Mode, record.Verdict, record.By = string(g.GetMode()), decision.formatOutcome(), decision.By
	record.Rule, record.Reason, record.AnsweredOn = decision.Verdict.Rule, decision.Verdict.Reason, decision.answeredOn
	if record.Message = decision.userMessage; decision.By == ByAllowRule {
		record.AllowRule = decision.Verdict.AllowRule.String()
	}
	return g.config.Audit(record)
}

func (d Decision) formatOutcome() string {
	if d.Allowed {
		return string(rules.Allow)
	}
	return string(rules.Deny)
}

// newRuleDenial returns a denial by a rule that the guard or an agent enforces, outside package rules.
func newRuleDenial(rule, reason string) Decision {
	return newDenial(rules.Verdict{Decision: rules.Deny, Rule: rule, Reason: reason}, ByPolicy, "")
}

// newDenial returns a denying Decision. A non-empty detail is added to the message for the model, with an instruction
// not to work around the denial.
func newDenial(verdict rules.Verdict, by, detail string) Decision {
	message := DenialPrefix + verdict.Reason
	if detail != "" {
		message = fmt.Sprintf("%s %s Do not try another way to do the same thing.", message, detail)
	}
	return Decision{By: by, Verdict: verdict, Message: message}
}
