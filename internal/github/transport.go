package github

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	attemptTimeout = 15 * time.Second // GitHub itself gives a request 10 s
	maxAnswer      = 64 << 20
	maxRedirects   = 5
)

// transport makes one attempt at a request, beneath the libraries that sign it. It passes only successes up:
// go-github and ghinstallation each report refusals in their own way, and neither understands a 429.
type transport struct {
	next    http.RoundTripper
	timeout time.Duration
}

// RoundTrip follows redirects itself. net/http would turn a POST to a renamed repository into a GET,
// and the signing transports would add the token whichever host it was sent on to.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), t.timeout)
	defer cancel()
	req = req.WithContext(ctx)
	for range maxRedirects {
		resp, err := t.next.RoundTrip(req)
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return nil, err // waiting does not help
		}
		if err != nil {
			return nil, &networkError{err}
		}
		body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
		_ = resp.Body.Close()
		switch {
		case err != nil:
			return nil, &networkError{err}
		case len(body) > maxAnswer:
			return nil, fmt.Errorf("GitHub's answer is over %d MB", maxAnswer>>20)
		case resp.StatusCode/100 == 2:
			return digestible(resp, body), nil
		case resp.StatusCode/100 != 3:
			return nil, refusal(resp.StatusCode, resp.Header, body, time.Now())
		}
		if req, err = redirected(req, resp.Header.Get("Location")); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("GitHub redirects without end")
}

// redirected is the same request, method and body included, at another address on the same host.
func redirected(req *http.Request, location string) (*http.Request, error) {
	target, err := req.URL.Parse(location)
	if err != nil || location == "" || target.Scheme != req.URL.Scheme || target.Host != req.URL.Host {
		return nil, fmt.Errorf("GitHub redirects away from %s", req.URL.Host)
	}
	next := req.Clone(req.Context())
	next.URL = target
	if req.GetBody != nil {
		if next.Body, err = req.GetBody(); err != nil {
			return nil, fmt.Errorf("repeat the request's body: %w", err)
		}
	}
	return next, nil
}

// digestible hides from go-github v60 the two things in a success that it mishandles.
func digestible(resp *http.Response, body []byte) *http.Response {
	// It cannot decode a multi-select property. Quotes within strings are escaped, so this matches only keys.
	body = bytes.ReplaceAll(body, []byte(`"custom_properties":`), []byte(`"unread_properties":`))
	// After the hour's last request it would fail the next ones locally, even a moment before the reset.
	resp.Header.Del("X-RateLimit-Reset")
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp
}
