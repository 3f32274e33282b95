package server

import (
	"context"
	"io"
	"net/http"
	"time"

	"tfbot/internal/run"
	"tfbot/internal/state"
	"tfbot/internal/webhook"
)

func (s *Server) routes(allowed func(run.Repo) bool) (http.Handler, error) {
	hooks, err := webhook.NewHandler(s.settings.WebhookSecret, allowed, s.store, s.log)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /webhook", hooks)
	mux.Handle(state.RunPrefix, s.states)
	mux.Handle(state.PeoplePrefix, s.states)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", s.readiness)
	if s.issuer != nil {
		s.issuer.Mount(mux)
	}
	return mux, nil
}

func (s *Server) readiness(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	switch {
	case !s.ready.Load():
		http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
	case s.store.Ping(ctx) != nil:
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
	default:
		_, _ = io.WriteString(w, "ok\n")
	}
}
