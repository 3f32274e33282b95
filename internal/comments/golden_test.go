package comments

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tfbot/internal/run"
)

var goldens = map[string]func(*scene) Comment{
	"one": func(s *scene) Comment {
		s.add("app", run.ItemReady)
		return s.PlanComment()
	},
	"sixty": func(s *scene) Comment {
		for i := range 56 {
			status := run.ItemNoChanges
			if i%4 == 0 {
				status = run.ItemReady
			}
			s.add(fmt.Sprintf("teams/%s-%02d", []string{"search", "billing", "web"}[i%3], i), status)
		}
		s.add("network", run.ItemFailed)
		s.addDestroy("old-db")
		item, _ := s.add("dns", run.ItemReady)
		item.Cautions = []run.Text{"Its state is empty, though the branch already declares these resources."}
		item, r := s.add("cluster", run.ItemReady)
		item.Notes = []run.Text{"The provider `hashicorp/aws` goes from 5.1.0 to 5.2.0."}
		r.Plan.Counts.Replace = 1
		return s.PlanComment()
	},
	"failure": func(s *scene) Comment {
		s.add("app", run.ItemFailed)
		return s.PlanComment()
	},
	"destroy": func(s *scene) Comment {
		item, r := s.addDestroy("old-db")
		item.Cautions = []run.Text{"tfbot has never applied this workspace, so a merge does not destroy it."}
		r.Plan.Summary = "Monthly cost: **−$212**"
		return s.PlanComment()
	},
	"interrupted": func(s *scene) Comment {
		item, _ := s.add("app", run.ItemReady)
		item.Manual = "its last apply was interrupted"
		s.breakApply(item, run.Interrupted, run.Aftermath{StateLock: "9db590f1-b6fe"})
		s.add("dns", run.ItemApplied)
		return s.PlanComment()
	},
	"applied": func(s *scene) Comment {
		item, _ := s.add("app", run.ItemReady)
		failed := s.breakApply(item, run.ApplyFailed, run.Aftermath{StateUnsaved: true})
		_, applied := s.add("dns", run.ItemApplied)
		applied.Status, applied.Aftermath = run.Applied, &run.Aftermath{Summary: "Live at https://example.com"}
		return s.Notice(run.Notice{
			ID: "n1", Kind: run.NoticeApplied, Title: "The apply failed", Runs: []string{applied.ID, failed.ID},
			Next: "Read the new plan, then comment `/apply`.",
		})
	},
	"layers": func(s *scene) Comment {
		project, _ := s.add("project", run.ItemReady)
		project.Migrates = true
		network, r := s.add("network", run.ItemReady)
		r.Plan.Changed = []string{"cidr", "subnet"}
		firewall, _ := s.add("firewall", run.ItemReady)
		app, _ := s.add("app", run.ItemAwaiting)
		app.Waiting = "waits for `network` to be applied, as `subnet` is not known until then"
		firewall.Terms = run.Terms{Follower: true, Needs: []run.Need{{Target: network.Target, Outputs: []string{"cidr", "name"}}}}
		after(network, project)
		after(firewall, network, project)
		after(app, network, project)
		s.add("dns", run.ItemNoChanges)
		return s.PlanComment()
	},
	"migrated": func(s *scene) Comment {
		_, moved := s.add("app", run.ItemApplied)
		_, applied := s.add("app", run.ItemApplied)
		moved.Status, moved.From.State, applied.Status = run.Migrated, "old", run.Applied
		return s.Notice(run.Notice{ID: "n3", Kind: run.NoticeApplied, Title: "Applied", Runs: []string{moved.ID, applied.ID}})
	},
	"help": func(s *scene) Comment {
		s.Change = nil
		return s.Notice(run.Notice{ID: "n2", Kind: run.NoticeHelp, Title: "Commands"})
	},
}

// Set UPDATE_GOLDEN=1 to rewrite the files.
func TestGoldenComments(t *testing.T) {
	for name, render := range goldens {
		path, body := filepath.Join("testdata", name+".md"), render(newScene()).Body+"\n"
		if os.Getenv("UPDATE_GOLDEN") != "" {
			require.NoError(t, os.WriteFile(path, []byte(body), 0o644))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), body, name)
	}
}
