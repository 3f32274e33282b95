//go:build browser

package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// browser is a headless Chromium, driven over WebDriver.
type browser struct {
	t       *testing.T
	session string
}

func newBrowser(t *testing.T) *browser {
	// Chromium's socket needs a short path.
	home, err := os.MkdirTemp("", "browser")
	require.NoError(t, err)
	driver := exec.CommandContext(context.Background(), "chromedriver", "--port=0")
	driver.Env, driver.SysProcAttr = append(os.Environ(), "HOME="+home, "TMPDIR="+home), &syscall.SysProcAttr{Setpgid: true}
	out, err := driver.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, driver.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-driver.Process.Pid, syscall.SIGKILL)
		_, _ = driver.Wait(), os.RemoveAll(home)
	})
	b, started := &browser{t: t}, regexp.MustCompile(`successfully on port (\d+)`)
	for lines := bufio.NewScanner(out); b.session == "" && lines.Scan(); {
		if port := started.FindStringSubmatch(lines.Text()); port != nil {
			b.session = "http://127.0.0.1:" + port[1] + "/session"
		}
	}
	go func() { _, _ = io.Copy(io.Discard, out) }()
	flags := `"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1200,900"`
	if os.Geteuid() == 0 {
		flags += `, "--no-sandbox"`
	}
	b.session += "/" + command[struct{ SessionID string }](b, "", `{"capabilities": {"alwaysMatch": {
		"timeouts": {"implicit": %d}, "goog:loggingPrefs": {"browser": "ALL"}, "goog:chromeOptions": {"args": [`+flags+`]}}}}`, patience.Milliseconds()).SessionID
	t.Cleanup(func() {
		for _, entry := range command[[]struct{ Source, Message string }](b, "/se/log", `{"type": "browser"}`) {
			assert.Equal(t, "network", entry.Source, "a script failed, or the page broke its own policy: %s", entry.Message)
		}
		if t.Failed() {
			t.Log("the browser shows:\n" + b.text("body"))
		}
	})
	return b
}

// command posts JSON, in which %q is as good as JSON's own quoting for the strings of these tests.
func command[T any](b *browser, path, format string, args ...any) T {
	b.t.Helper()
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, b.session+path, strings.NewReader(fmt.Sprintf(format, args...)))
	require.NoError(b.t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(b.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(b.t, err)
	require.Equal(b.t, http.StatusOK, response.StatusCode, "%s %s: %.500s", path, args, body)
	var answer struct{ Value T }
	require.NoError(b.t, json.NewDecoder(bytes.NewReader(body)).Decode(&answer))
	return answer.Value
}

func (b *browser) open(address string) {
	b.t.Helper()
	command[struct{}](b, "/url", `{"url": %q}`, address)
}

// element waits for one to exist.
func (b *browser) element(selector string) string {
	b.t.Helper()
	return "/element/" + command[map[string]string](b, "/element", `{"using": "css selector", "value": %q}`, selector)["element-6066-11e4-a52e-4f735466cecf"]
}

func (b *browser) click(selector string) {
	b.t.Helper()
	command[struct{}](b, b.element(selector)+"/click", `{}`)
}

// The keys that WebDriver has no letter for.
const (
	tab   = '\ue004'
	enter = '\ue007'
)

// press types, wherever the focus is.
func (b *browser) press(keys ...rune) {
	b.t.Helper()
	var actions []string
	for _, key := range keys {
		actions = append(actions, fmt.Sprintf(`{"type": "keyDown", "value": %q}, {"type": "keyUp", "value": %[1]q}`, string(key)))
	}
	command[struct{}](b, "/actions", `{"actions": [{"type": "key", "id": "keys", "actions": [%s]}]}`, strings.Join(actions, ","))
}

// eval returns the value of an expression, as a string.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	return command[string](b, "/execute/sync", `{"script": %q, "args": []}`, "return (async () => String("+expression+"))()")
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, selector))
}

// see waits until a part of the page has a text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !strings.Contains(b.text(selector), text); time.Sleep(100 * time.Millisecond) {
		require.True(b.t, time.Now().Before(deadline), "gave up waiting for %q in %s", text, selector)
	}
}

// signIn goes from any page of the dashboard through GitHub, and back.
func (b *browser) signIn(login string) {
	b.t.Helper()
	b.click("#onward")
	b.click("#" + login)
	b.element("header.bar")
}

func (b *browser) signOut() {
	b.t.Helper()
	b.click(".user button")
	b.see("h1", "Sign in")
}
