package simulation

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"tfbot/internal/run"
)

// The invariants.
const (
	unshown     = "something was applied that nobody was shown and agreed to"
	usedTwice   = "a consent was used twice"
	overlap     = "two applies overlapped on a workspace"
	older       = "an older commit was applied over a newer one"
	lockIgnored = "an apply went past an open pull request's lock"
	cutShort    = "an apply was interrupted without /cancel"
	pending     = "a check never concluded"
	strayLock   = "a closed pull request holds a lock"
	restless    = "the bot never came to rest"
	falseGreen  = "every check is green, but the infrastructure is not what the branch declares"
	staleValue  = "an apply was given a value that the other workspace does not have"
	outOfOrder  = "a workspace was applied before one that it needs"
	undermined  = "a workspace was destroyed while another needed it"
	duplicate   = "a comment was posted twice"
)

// consent is something that a writer did.
type consent struct {
	pull          int
	at            time.Time
	only          string // a workspace
	merge, button bool
	plans         []int // those on a button's check
}

// judge holds the invariants to what GitHub and the engine saw.
type judge struct {
	*history
	shownAt   map[int]time.Time
	consents  []consent
	applies   map[string][][]int // by workspace, for each apply, the consents that could cover it
	updates   map[string][][]int // the same, without the destroys
	applying  map[string]bool
	newest    map[string]int  // by workspace, the newest commit of main that an apply held
	holder    map[string]int  // by workspace, the open pull request that applied it
	blessed   map[string]bool // hooks that were applied, or shown on a pull request to need no apply
	cancelled map[int]bool
	unlocked  bool
}

func newJudge(h *history) *judge {
	return &judge{
		history: h, shownAt: map[int]time.Time{}, applies: map[string][][]int{}, updates: map[string][][]int{}, applying: map[string]bool{},
		newest: map[string]int{}, holder: map[string]int{}, blessed: map[string]bool{}, cancelled: map[int]bool{},
	}
}

var planPattern = regexp.MustCompile(`plan-(\d+)`)

func plansIn(text string) []int {
	var numbers []int
	for _, match := range planPattern.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.Atoi(match[1])
		numbers = append(numbers, number)
	}
	return numbers
}

func (j *judge) displayed(body string, at time.Time) {
	for _, number := range plansIn(body) {
		if _, before := j.shownAt[number]; !before {
			j.shownAt[number] = at
		}
	}
}

func (j *judge) consent(c consent) { j.consents = append(j.consents, c) }

func (j *judge) released(pull int) {
	maps.DeleteFunc(j.holder, func(_ string, holder int) bool { return holder == pull })
}

// covers reports whether a consent was given to a plan that does the same as the one being applied.
func (j *judge) covers(c consent, applied *plan) bool {
	return slices.ContainsFunc(j.engine.plans, func(shown *plan) bool {
		if shown.workspace != applied.workspace || shown.changes != applied.changes || shown.job.Head != applied.job.Head ||
			shown.job.Pull != applied.job.Pull || shown.hook != applied.hook && !j.blessed[applied.workspace+applied.hook] {
			return false
		}
		if c.button {
			return slices.Contains(c.plans, shown.number)
		}
		at, wasShown := j.shownAt[shown.number]
		return c.pull == applied.job.Pull && (c.only == "" || c.only == applied.workspace) && wasShown && !at.After(c.at)
	})
}

func (j *judge) applyBegins(p *plan) {
	j.note(fmt.Sprintf("  apply plan-%d", p.number))
	j.stats.applies++
	var covering []int
	for i, c := range j.consents {
		if j.covers(c, p) {
			covering = append(covering, i)
		}
	}
	j.applies[p.workspace] = append(j.applies[p.workspace], covering)
	j.check(!j.applying[p.workspace], overlap)
	j.check(len(covering) > 0, unshown)
	j.check(eachHasItsOwn(j.applies[p.workspace], nil), usedTwice)
	j.inTurn(p, covering)
	j.applying[p.workspace] = true

	// A destroy runs at the last commit that had the workspace, which says nothing of how new it is.
	if !p.job.Destroy {
		holds := j.newestIn(p.job.Commit)
		j.check(holds >= j.newest[p.workspace], older)
		j.newest[p.workspace] = holds
	}
	holder := j.holder[p.workspace]
	j.check(holder == 0 || holder == p.job.Pull || j.unlocked || !j.hub.pulls[holder-1].Open, lockIgnored)
	delete(j.holder, p.workspace)
	if p.job.Pull != 0 && j.hub.pulls[p.job.Pull-1].Open && !j.everClosed[p.job.Pull] {
		j.holder[p.workspace] = p.job.Pull
	}
}

func (j *judge) applyEnds(p *plan)        { j.applying[p.workspace] = false }
func (j *judge) applyInterrupted(p *plan) { j.check(j.cancelled[p.job.Pull], cutShort) }

// eachHasItsOwn reports whether every apply can be given a consent that no other has.
func eachHasItsOwn(applies [][]int, taken []int) bool {
	return len(applies) == 0 || slices.ContainsFunc(applies[0], func(c int) bool {
		return !slices.Contains(taken, c) && eachHasItsOwn(applies[1:], append(slices.Clip(taken), c))
	})
}

// newestIn is the place in main of the newest commit that a commit holds.
func (j *judge) newestIn(commit string) int {
	for i, candidate := range slices.Backward(j.hub.main) {
		holds, err := j.origin.mirror.IsAncestor(j.t.Context(), candidate.commit, commit)
		require.NoError(j.t, err)
		if holds {
			return i
		}
	}
	return 0
}

// atRest checks what must hold whenever the bot has nothing left to do.
func (j *judge) atRest() {
	locks, err := j.store.Locks(j.t.Context())
	require.NoError(j.t, err)
	for _, lock := range locks {
		j.check(lock.Holder.Kind == run.OnPull && j.hub.pulls[lock.Holder.Pull()-1].Open && lock.Order == "", strayLock)
	}
	for _, c := range j.hub.checks {
		// Only a lock is a reason to wait.
		if c.Status == "in_progress" || c.Status == "queued" && len(locks) == 0 {
			j.note(fmt.Sprintf("%s of %s on %.7s is %s: %s", c.Name, c.ExternalID, c.Commit, c.Status, c.Title))
			j.check(false, pending)
		}
	}
	markers := map[string]bool{}
	for _, c := range j.hub.comments {
		marker := fmt.Sprint(c.pull, markerPattern.FindString(c.body))
		j.check(!markers[marker], duplicate)
		markers[marker] = true
	}
}

var markerPattern = regexp.MustCompile(`<!--.*?-->`)

// allGreen checks that green checks tell the truth.
func (j *judge) allGreen() {
	estate := j.estate(j.hub.tip().content)
	for _, workspace := range workspaces {
		if live, wanted := j.engine.cloud[workspace], estate[workspace]; !maps.Equal(live, wanted) {
			j.note(fmt.Sprintf("%s is %v, and main declares %v", workspace, live, wanted))
			j.check(false, falseGreen)
		}
	}
}
