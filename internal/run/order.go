package run

import (
	"encoding/json"
	"time"
)

// Via is how a person gave consent.
type Via string

// The ways to consent.
const (
	ViaComment Via = "comment"
	ViaButton  Via = "button"
	ViaMerge   Via = "merge"
)

// OrderStatus is where an order stands.
type OrderStatus string

// An order waits for its locks, runs under them, and ends.
const (
	OrderWaiting OrderStatus = "waiting"
	OrderRunning OrderStatus = "running"
	OrderEnded   OrderStatus = "ended"
)

// Order is one act of consent, and what became of it. Orders are the record of applies, and are never removed.
type Order struct {
	ID        string      `json:"id"`
	Subject   Subject     `json:"subject"`
	Epoch     int         `json:"epoch"`
	Branch    string      `json:"branch"`
	Via       Via         `json:"via"`
	By        string      `json:"by"`
	At        time.Time   `json:"at"`  // by GitHub's clock
	Seq       int64       `json:"seq"` // its place in the repository's sequence
	Status    OrderStatus `json:"status"`
	Override  string      `json:"override,omitempty"` // why the gates were passed over
	Steps     []Step      `json:"steps"`
	Skipped   []Text      `json:"skipped,omitempty"` // workspaces that were asked for and not applied, and why
	Told      bool        `json:"told,omitempty"`    // the subject has been told that it waits
	CreatedAt time.Time   `json:"createdAt"`
}

// StepStatus is where one workspace of an order stands.
type StepStatus string

// The statuses of a step.
const (
	StepPending  StepStatus = "pending"
	StepChecking StepStatus = "checking" // Run is planning again, to be compared with Shown
	StepApplying StepStatus = "applying"
	StepApplied  StepStatus = "applied"
	StepFailed   StepStatus = "failed"
	StepChanged  StepStatus = "changed"  // Run is a new plan, which needs consent of its own
	StepNeedless StepStatus = "needless" // there was nothing left to apply
	StepDropped  StepStatus = "dropped"
)

// Step is one workspace of an order.
type Step struct {
	State    string     `json:"state"`
	Name     string     `json:"name"`
	Shown    string     `json:"shown"` // the run that was consented to
	Run      string     `json:"run,omitempty"`
	Status   StepStatus `json:"status"`
	Partial  bool       `json:"partial,omitempty"` // the plan is targeted or refresh-only
	Reason   Text       `json:"reason,omitempty"`
	Rechecks int        `json:"rechecks,omitempty"` // how often it has been planned again
	Holds    Position   `json:"holds,omitzero"`     // how much of the branch Run includes

	Needs    []string `json:"needs,omitempty"`    // the states that it depends on
	From     string   `json:"from,omitempty"`     // the state that it migrates, which it locks too
	Migrated string   `json:"migrated,omitempty"` // the run that did so
}

// Unfinished reports whether the step may still apply.
func (s Step) Unfinished() bool {
	return s.Status == StepPending || s.Status == StepChecking || s.Status == StepApplying
}

// States lists the states that the step locks.
func (s Step) States() []string {
	if s.From != "" {
		return []string{s.State, s.From}
	}
	return []string{s.State}
}

// States lists the states that the order may still apply to.
func (o *Order) States() []string {
	var states []string
	for _, step := range o.Steps {
		if step.Unfinished() {
			states = append(states, step.States()...)
		}
	}
	return states
}

// Lock is the bot's lock on one state. It is not Terraform's state lock, which lasts for one command.
type Lock struct {
	State  string    `json:"state"`
	Name   string    `json:"name"`
	Holder Subject   `json:"holder"`
	Order  string    `json:"order,omitempty"` // set while an apply runs under it
	Keep   bool      `json:"keep,omitempty"`  // an open pull request keeps it after the apply
	Since  time.Time `json:"since"`
}

// Ledger is what the bot knows of the infrastructure behind one state.
type Ledger struct {
	Repo  int64  `json:"repo"`
	State string `json:"state"`

	// Generation grows when an apply is handed to the workers, and again when it ends.
	Generation int64 `json:"generation"`
	Busy       bool  `json:"busy,omitempty"`
	// Edits counts the versions of a kept state that people have saved, outside any run.
	Edits int64 `json:"edits,omitempty"`
	// Live was last applied in full, or found to need no change. Dirty means that an apply has since done part of its work.
	Live   Target  `json:"live,omitzero"`
	Dirty  bool    `json:"dirty,omitempty"`
	Failed bool    `json:"failed,omitempty"` // and failed at the rest
	By     Subject `json:"by,omitzero"`      // who last changed it
	// Seen is Live, but for direct pushes that needed no change: nobody was shown what those did to scripts and provisioners.
	Seen Target `json:"seen,omitzero"`
	// Holds is how much of the branch Live includes. No commit before Floor may be applied.
	Holds Position `json:"holds,omitzero"`
	Floor Position `json:"floor,omitzero"`

	Names     []string `json:"names,omitempty"` // those that its workspace had before a move or a removal
	Forgotten bool     `json:"forgotten,omitempty"`

	Config     json.RawMessage `json:"config,omitempty"`     // Live's settings, as a config.Stored
	Outputs    Hashes          `json:"outputs,omitempty"`    // as last seen
	OutputsRun string          `json:"outputsRun,omitempty"` // the run that holds them: as AppliedOutputs, or as PlannedOutputs if it needed no apply
	Uses       []Use           `json:"uses,omitempty"`
	Users      []string        `json:"users,omitempty"` // states whose Uses have named this one
	// Outdated means that an output in Uses has changed since. It is worked out on reading.
	Outdated bool `json:"-"`
	// Elsewhere, if set, reaches this state's content: it was migrated there, or is yet to be migrated from there.
	// Promised means the latter, and that this place has never held it.
	Elsewhere Target    `json:"elsewhere,omitzero"`
	Promised  bool      `json:"promised,omitempty"`
	Condition Condition `json:"condition,omitzero"`

	LastApply   string `json:"lastApply,omitempty"` // the last run that was applied in full
	Interrupted bool   `json:"interrupted,omitempty"`
	Unsaved     string `json:"unsaved,omitempty"` // a run whose errored.tfstate blocks every apply
}

// Settled reports whether target is what was last applied.
func (l *Ledger) Settled(target Target) bool {
	return !l.Busy && !l.Dirty && !l.Outdated && l.Elsewhere.State == "" && l.Live.Same(target)
}

// RaiseFloor forbids applying anything older than at.
func (l *Ledger) RaiseFloor(at Position) {
	if at.Seq > l.Floor.Seq {
		l.Floor = at
	}
}
