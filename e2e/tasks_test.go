package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tfbot/internal/fakegithub"
)

func TestAllTwentyTasks(t *testing.T) {
	w := newWorld(t)
	w.start(nil)
	bodies := map[string]string{
		"setup": "true",
		"init":  "$TFBOT_ENGINE init",
		"plan":  `$TFBOT_ENGINE plan $([[ $TFBOT_TASK != *-delete ]] || echo -destroy) -out "$TFBOT_PLAN_FILE"`,
		"apply": `$TFBOT_ENGINE apply "$TFBOT_PLAN_FILE"`,
	}
	config := "workspaces:\n- dir: app\n  tasks:\n"
	var want []string
	for _, life := range [][2]string{{"", "create db v1"}, {"-delete", "destroy db v1"}} {
		for task := range strings.FieldsSeq("setup preinit init postinit preplan plan postplan preapply apply postapply") {
			config += fmt.Sprintf("    %s: %q\n", task+life[0], w.cloud.note("$TFBOT_TASK")+"\n"+bodies[task])
			if want = append(want, task+life[0]); task == "apply" {
				want = append(want, life[1])
			}
		}
	}
	p := w.open(files{"tfbot.yaml": config, "app/main.tf": w.cloud.thing("db", "v1")})
	assert.Contains(t, p.planned("success"), "1 to add")
	w.happened(want[:7]...)
	w.check(p.merge(fakegithub.MergeCommit), applyCheck, "success")
	w.happened(want[:11]...)

	w.land(files{"tfbot.yaml": fakegithub.Deleted, "app": fakegithub.Deleted})
	w.happened(want...)
}

func TestScriptsHandOnFilesAndVariablesAcrossARestart(t *testing.T) {
	long(t)
	w := newWorld(t)
	w.start(nil)
	p := w.open(files{
		"app/main.tf":  `output "greeting" { value = file("generated.txt") }`,
		"app/build.sh": fakegithub.Executable("#!/bin/sh\nprintf hello > generated.txt\necho BUILD=42 >> \"$TFBOT_ENV\"\n"),
		"tfbot.yaml": `workspaces:
- name: shop
  dir: app
  env: {STAGE: prod}
  tasks:
    preinit: ./build.sh
    postplan: |
      grep -q greeting "$TFBOT_PLAN_JSON"
      test -f "$TFBOT_ROOT/README.md"
      echo 'Costs **nothing**' >> "$TFBOT_SUMMARY"
    postapply:
      env: {OWN: yes}
      run: |
        grep -q hello "$TFBOT_OUTPUTS_JSON"
        ` + w.cloud.note("$(cat generated.txt) $BUILD $STAGE $OWN $TFBOT_WORKSPACE $TFBOT_REPO $TFBOT_PULL") + "\n",
	})
	assert.Contains(t, p.planned("success"), "Costs **nothing**")
	w.bot.restart()
	p.apply()
	w.happened("hello 42 prod yes shop acme/infra 1")
}

func TestTheFirstFailureEndsARun(t *testing.T) {
	long(t)
	w := newWorld(t)
	w.start(nil)
	p := w.open(files{
		"piped/main.tf": w.cloud.thing("db", "v1"), "slow/main.tf": w.cloud.thing("db", "v1"), "hollow/main.tf": w.cloud.thing("db", "v1"),
		"tfbot.yaml": `
defaults: {tasks: {postplan: '` + w.cloud.note("postplan") + `'}}
workspaces:
- {dir: piped, tasks: {preinit: "echo the linter objects; false | cat"}}
- {dir: slow, tasks: {preinit: {run: sleep 600, timeout: 1s}}}
- {dir: hollow, tasks: {plan: "true"}}
`,
	})
	plan := p.planned("failure")
	for _, says := range []string{"3 workspaces", "the linter objects", "1s", "no plan in $TFBOT_PLAN_FILE"} {
		assert.Contains(t, plan, says)
	}
	p.concluded(applyCheck, "action_required")
	assert.Contains(t, p.ask("/apply"), "Nothing was applied")
	p.concluded(applyCheck, "action_required")
}

func TestOpenTofu(t *testing.T) {
	w := newWorld(t)
	_, err := exec.LookPath("tofu")
	require.NoError(t, err)
	w.start(nil)
	p := w.land(files{
		"tfbot.yaml":  "workspaces: [{dir: app, engine: tofu, tasks: {preapply: '" + w.cloud.note("$(basename $TFBOT_ENGINE)") + "'}}]",
		"app/main.tf": w.cloud.thing("db", "v1"),
	})
	assert.Contains(t, p.plan(), "terraform_data.db")
	w.land(files{"tfbot.yaml": fakegithub.Deleted, "app": fakegithub.Deleted})
	w.happened("tofu", "create db v1", "destroy db v1")
}
