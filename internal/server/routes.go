package server

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"tfbot/internal/api"
	"tfbot/internal/board"
	"tfbot/internal/github"
	"tfbot/internal/run"
	"tfbot/internal/state"
	"tfbot/internal/web"
	"tfbot/internal/webhook"
)

func healthy(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

// routeSetup answers /readyz too, as a load balancer would otherwise keep the operator from the page.
func (s *Server) routeSetup() error {
	site, err := github.Site(s.settings.GitHubURL)
	if err != nil {
		return fmt.Errorf("TFBOT_GITHUB_URL: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", healthy)
	mux.HandleFunc("GET /readyz", healthy)
	if s.settings.Role != RoleWorker {
		mux.Handle("/", web.Setup(web.SetupOptions{Store: s.store, GitHub: site, Site: s.site(), Ready: s.ready.Load, Log: s.log}))
	}
	s.routes.Store(mux)
	return nil
}

func (s *Server) routeAll(allowed func(run.Repo) bool, metrics http.Handler) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", healthy)
	mux.HandleFunc("GET /readyz", s.readiness)
	mux.Handle("GET /metrics", metrics)
	if s.settings.Role != RoleWeb {
		mux.Handle(state.RunPrefix, s.states)
	}
	if s.settings.Role != RoleWorker {
		if err := s.routePublic(mux, allowed); err != nil {
			return err
		}
	}
	s.routes.Store(mux)
	return nil
}

func (s *Server) routePublic(mux *http.ServeMux, allowed func(run.Repo) bool) error {
	hooks, err := webhook.NewHandler(s.registered.WebhookSecret, allowed, s.store, s.log)
	if err != nil {
		return err
	}
	records := board.Board{Store: s.store, GitHub: s.app.URL(), Site: s.site()}
	mux.Handle("/webhook", hooks)
	mux.Handle(state.PeoplePrefix, s.states)
	mux.Handle(api.Prefix+"/", api.Handler(records, s.log))
	mux.Handle("/", web.Dashboard(web.Options{
		Board: records, App: s.app, ClientID: s.registered.ClientID, ClientSecret: s.registered.ClientSecret,
		Operators: s.settings.Operators, SummaryOnly: run.Matching(s.settings.SummaryOnly), Log: s.log,
	}))
	if s.issuer != nil {
		s.issuer.Mount(mux)
	}
	return nil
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
