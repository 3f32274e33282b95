package comments

import (
	"slices"
	"strings"

	"tfbot/internal/run"
)

const maxWarnings = 5

// remarks says each thing once, naming the workspaces that it is true of. Each of the sources is gone through for all
// entries before the next, so the earlier ones are the last to be cut.
func remarks(entries []entry, sources ...func(entry) []run.Text) []run.Text {
	var order []run.Text
	names := map[run.Text][]string{}
	for _, source := range sources {
		for _, e := range entries {
			for _, text := range source(e) {
				earlier := names[text]
				if text == "" || len(earlier) > 0 && earlier[len(earlier)-1] == e.Target.Name {
					continue
				}
				if earlier == nil {
					order = append(order, text)
				}
				names[text] = append(earlier, e.Target.Name)
			}
		}
	}
	for i, text := range order {
		switch {
		case len(entries) == 1:
		case len(names[text]) == len(entries):
			order[i] = "Every workspace: " + text
		default:
			order[i] = run.Codes(names[text]) + ": " + text
		}
	}
	return order
}

func (e entry) cautions() []run.Text {
	if e.Status == run.ItemApplied {
		return nil
	}
	cautions := slices.Clone(e.Cautions)
	if e.Migrates && e.broken != e.current {
		cautions = append(cautions, "**Applying this moves the state to another backend**, and then makes any changes shown. "+
			"The old state is left where it is, and is no longer updated.")
	}
	if e.Holder != "" {
		cautions = append(cautions, "The lock is held by "+e.Holder+", so this plan may undo that work.")
	}
	return cautions
}

func (e entry) forgetHint() []run.Text {
	if !e.Target.Destroy || e.Forget || is(run.ItemForgotten, run.ItemApplied, run.ItemNoChanges)(e) {
		return nil
	}
	return []run.Text{"The workspace is deleted, which destroys all that it manages. " +
		"To leave that running instead, list its name under `forget` in `tfbot.yaml`."}
}

// obstacles say why a plan is not simply applied on merge.
func (e entry) obstacles() []run.Text {
	var texts []run.Text
	if e.Waiting != "" {
		texts = append(texts, "It "+e.Waiting+".")
	}
	if e.PlanOnly != "" {
		texts = append(texts, "Plan only, because "+e.PlanOnly+".")
	}
	if e.Manual != "" && e.Appliable() {
		texts = append(texts, "It is not applied by itself, because "+e.Manual+".")
	}
	for _, gate := range e.Gates {
		if e.Appliable() && !strings.Contains(string(e.Manual), string(gate)) {
			texts = append(texts, "Before it can be applied: "+gate+".")
		}
	}
	if e.current == nil {
		return texts
	}
	options := e.current.Options
	if len(options.Target) > 0 {
		texts = append(texts, "Targeted at "+run.Codes(options.Target)+": the rest of the configuration is left out.")
	}
	if options.RefreshOnly {
		texts = append(texts, "Refresh only: this records outside changes in the state, and leaves the configuration unapplied.")
	}
	if len(options.Replace) > 0 {
		texts = append(texts, "Planned with `--replace` for "+run.Codes(options.Replace)+".")
	}
	return texts
}

func (e entry) notes() []run.Text {
	notes := slices.Clone(e.Notes)
	if e.MovedFrom != "" && len(notes) == 0 {
		notes = append(notes, "Was "+run.Code(e.MovedFrom)+", and keeps its state.")
	}
	if len(e.summoned) > 0 {
		notes = append(notes, "Included only because it takes "+run.Codes(e.summoned)+", which this changes.")
	} else if e.Terms.Follower {
		notes = append(notes, "Included only because it takes an output that this changes.")
	}
	if e.Status == migrated {
		notes = append(notes, "Its state is now in the new backend. The old one is left where it was, and is no longer updated. "+
			run.Code("tfbot state migrated "+e.Run)+" on the server prints a copy.")
	}
	if e.Status == run.ItemCancelled && e.current != nil && e.current.Cancel != "" {
		notes = append(notes, "Cancelled: "+run.Code(e.current.Cancel))
	}
	if e.Status == notApplied && e.current.Failure != nil {
		notes = append(notes, "Not applied: "+run.Code(e.current.Failure.Message))
	}
	return notes
}

func (e entry) warnings() []run.Text {
	if e.failed() {
		return nil // they are with its errors
	}
	var warnings []run.Text
	problems := e.problems()
	for _, problem := range problems[:min(len(problems), maxWarnings)] {
		warnings = append(warnings, "Warning: "+run.Code(problem.String()))
	}
	if more := len(problems) - maxWarnings; more > 0 {
		warnings = append(warnings, "And "+plural(more, "more warning")+".")
	}
	return warnings
}

// recovery says what an apply left behind, and what a person must do about it.
func (v View) recovery(e entry) []run.Text {
	var texts []run.Text
	apply := e.broken
	if apply != nil {
		how := run.Text("failed")
		if apply.Status == run.Interrupted {
			how = "was interrupted"
		}
		texts = append(texts, "The apply "+how+during(apply)+", "+progressOf(apply)+". It is not retried.")
	} else if e.Status == run.ItemApplied {
		apply = e.current
	}
	if apply == nil || apply.Aftermath == nil {
		return texts
	}
	var where run.Text
	if v.onCommit() {
		where = " on a pull request"
	}
	if person := apply.Aftermath.LockedBy; person != "" {
		texts = append(texts, "The state was locked with the personal token of "+run.Code(person)+". Wait until their Terraform has ended. "+
			"If it died, `tfbot state unlock` on the server frees the lock.")
	} else if id := apply.Aftermath.StateLock; id != "" {
		texts = append(texts, "Terraform's state lock is still held. When you are sure that nothing is using it, comment "+
			commandFor("/unlock --state "+id, e.Target.Name)+where+".")
	}
	if apply.Aftermath.StateRescued {
		texts = append(texts, "Terraform could not save the state, and tfbot saved it instead. Nothing is lost.")
	}
	if apply.Aftermath.StateUnsaved {
		texts = append(texts, "**The state could not be saved**, so no apply will run here. tfbot has kept a copy: get it with "+
			run.Code("tfbot state rescued "+apply.ID)+" on the server, push it to the backend, then comment "+
			commandFor("/unlock --recovered", e.Target.Name)+where+".")
	}
	return texts
}

// progressOf says how much of its plan a broken apply carried out.
func progressOf(apply *run.Run) run.Text {
	switch task := run.Task(taskOf(apply)); {
	case apply.From.State != "":
		return "while moving the state, so none of its changes were made and the old state is as it was"
	case apply.Status == run.Interrupted:
		// The last task that was recorded may not be the last that ran.
	case task == run.PreApply.For(apply.Target.Destroy):
		return "before any of its changes were made"
	case task == run.PostApply.For(apply.Target.Destroy):
		return "after all of its changes were made"
	}
	return "so some of its changes may have been made"
}

// taskOf names the task at which a run stopped, or is "".
func taskOf(r *run.Run) string {
	if r.Failure != nil && r.Failure.Task != "" {
		return string(r.Failure.Task)
	}
	return string(r.Task)
}

func during(r *run.Run) run.Text {
	if task := taskOf(r); task != "" {
		return " in the " + run.Code(task) + " task"
	}
	return ""
}
