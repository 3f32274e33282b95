package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// cloud is the world that Terraform changes: a journal of what was done, an http state backend, and files to download.
type cloud struct {
	t      *testing.T
	server *httptest.Server

	mu      sync.Mutex
	changed chan struct{}
	lines   []string
	states  map[string][]byte
	locks   map[string][]byte
	files   map[string][]byte
	broken  map[string]bool
	holds   []*hold
}

func newCloud(t *testing.T) *cloud {
	c := &cloud{
		t: t, changed: make(chan struct{}),
		states: map[string][]byte{}, locks: map[string][]byte{}, files: map[string][]byte{}, broken: map[string]bool{},
	}
	c.server = httptest.NewServer(c)
	t.Cleanup(func() {
		c.server.CloseClientConnections()
		c.server.Close()
	})
	return c
}

// note is a shell command that writes a line in the journal. The shell expands the line as it does in double quotes.
func (c *cloud) note(line string) string {
	return fmt.Sprintf(`curl -fsS --data-raw "%s" %s/journal`, line, c.server.URL)
}

// thing is a resource that writes "create NAME VALUE" and "destroy NAME VALUE" in the journal. A new value replaces it.
func (c *cloud) thing(name, value string) string {
	return c.thingOf(name, fmt.Sprintf("%q", value))
}

// thingOf is thing with an expression for its value.
func (c *cloud) thingOf(name, expression string) string {
	return fmt.Sprintf(`resource "terraform_data" %q {
  triggers_replace = %s
  provisioner "local-exec" {
    command = %q
  }
  provisioner "local-exec" {
    when    = destroy
    command = %q
  }
}
`, name, expression, c.note("create "+name+" ${self.triggers_replace}"), c.note("destroy "+name+" ${self.triggers_replace}"))
}

// backend is a block that keeps a module's state in the cloud, under a name.
func (c *cloud) backend(name string) string {
	return fmt.Sprintf(`terraform {
  backend "http" {
    address        = %[1]q
    lock_address   = %[1]q
    unlock_address = %[1]q
    retry_max      = 0
  }
}
`, c.stateURL(name))
}

func (c *cloud) stateURL(name string) string { return c.server.URL + "/state/" + name }

// publish offers a file for download, and returns its address.
func (c *cloud) publish(name string, content []byte) string {
	c.change(func() { c.files["/files/"+name] = content })
	return c.server.URL + "/files/" + name
}

// journal returns the lines so far, oldest first.
func (c *cloud) journal() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return append([]string{}, c.lines...)
}

// state returns a stored state, or nil.
func (c *cloud) state(name string) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.states[name]
}

func (c *cloud) setState(name string, state []byte) { c.change(func() { c.states[name] = state }) }

// lockID returns the ID of Terraform's lock on a state, or "".
func (c *cloud) lockID(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lock struct{ ID string }
	_ = json.Unmarshal(c.locks[name], &lock) // no lock, no ID
	return lock.ID
}

// fail makes a request answer 500 with no effect, until mend is called. It is named as for hold.
func (c *cloud) fail(request string) (mend func()) {
	c.change(func() { c.broken[request] = true })
	return func() { c.change(func() { delete(c.broken, request) }) }
}

// hold is one request that is kept waiting.
type hold struct {
	cloud            *cloud
	request          string
	caught, finished bool
	released         chan struct{}
	release          func()
}

// hold keeps the next such request waiting until release. A request is named by its journal line, or like
// "GET /state/app". A held line is already in the journal; any other request takes effect on release.
func (c *cloud) hold(request string) *hold {
	h := &hold{cloud: c, request: request, released: make(chan struct{})}
	h.release = sync.OnceFunc(func() { close(h.released) })
	c.change(func() { c.holds = append(c.holds, h) })
	return h
}

// wait returns once the request has come.
func (h *hold) wait() {
	h.cloud.t.Helper()
	h.cloud.wait("the request "+h.request, func() bool { return h.caught })
}

// waitGone returns once the request was released, or its sender has died.
func (h *hold) waitGone() {
	h.cloud.t.Helper()
	h.cloud.wait("the end of the request "+h.request, func() bool { return h.finished })
}

// waitLine returns once the journal has a line.
func (c *cloud) waitLine(line string) {
	c.t.Helper()
	c.wait("the journal line "+line, func() bool { return slices.Contains(c.lines, line) })
}

// wait returns once done is true. It calls done with the mutex held.
func (c *cloud) wait(what string, done func() bool) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	for {
		c.mu.Lock()
		ok, changed := done(), c.changed
		c.mu.Unlock()
		if ok {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			require.FailNow(c.t, "gave up waiting for "+what)
		}
	}
}

func (c *cloud) change(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request, isLine := r.Method+" "+r.URL.Path, r.URL.Path == "/journal"
	if isLine {
		request = string(body)
	}
	var (
		held   *hold
		broken bool
	)
	c.change(func() {
		if broken = c.broken[request]; isLine && !broken {
			c.lines = append(c.lines, request)
		}
		if i := slices.IndexFunc(c.holds, func(h *hold) bool { return !h.caught && h.request == request }); i >= 0 {
			held = c.holds[i]
			held.caught = true
		}
	})
	if held != nil {
		defer c.change(func() { held.finished = true })
		select {
		case <-held.released:
		case <-r.Context().Done():
			return
		}
	}
	status, answer := http.StatusOK, []byte(nil)
	if broken {
		status = http.StatusInternalServerError
	} else if !isLine {
		c.change(func() { status, answer = c.answer(r.Method, r.URL.Path, body) })
	}
	w.WriteHeader(status)
	_, _ = w.Write(answer)
}

func (c *cloud) answer(method, path string, body []byte) (int, []byte) {
	name, isState := strings.CutPrefix(path, "/state/")
	switch {
	case !isState && c.files[path] != nil:
		return http.StatusOK, c.files[path]
	case !isState, method == http.MethodGet && c.states[name] == nil:
		return http.StatusNotFound, nil
	case method == http.MethodGet:
		return http.StatusOK, c.states[name]
	case method == "LOCK" && c.locks[name] != nil:
		return http.StatusLocked, c.locks[name]
	case method == "LOCK":
		c.locks[name] = body
	case method == "UNLOCK":
		delete(c.locks, name)
	case method == http.MethodPost:
		c.states[name] = body
	default:
		return http.StatusMethodNotAllowed, nil
	}
	return http.StatusOK, nil
}
