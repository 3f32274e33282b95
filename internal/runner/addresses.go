package runner

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"

	"tfbot/internal/engine"
	"tfbot/internal/tunnel"
)

// expandTunnels fills this operation's addresses into variables such as PGPORT=$TFBOT_TUNNEL_DB_PORT.
func (s *session) expandTunnels(env engine.Env) {
	if len(s.job.Openings) == 0 {
		return
	}
	variables := tunnel.Variables(s.job.Openings)
	for name, value := range env {
		env[name], _ = tunnel.Expand(value, variables)
	}
}

// checkTunnelVariables refuses a workspace's variable that names no tunnel's, as a client would fall back on another address.
func (s *session) checkTunnelVariables() error {
	variables := tunnel.Variables(s.job.Openings)
	for _, name := range slices.Sorted(maps.Keys(s.job.Workspace.Env)) {
		if _, unknown := tunnel.Expand(s.job.Workspace.Env[name], variables); unknown != "" {
			return fmt.Errorf("env.%s uses %s, which none of the workspace's tunnels sets", name, unknown)
		}
	}
	return nil
}

// checkNotFrozen refuses a plan that has kept a tunnel's address. At apply that port is closed, or leads somewhere else.
func (s *session) checkNotFrozen(planJSON []byte) error {
	if len(s.job.Openings) == 0 {
		return nil
	}
	variables, err := engine.PlannedVariables(planJSON)
	if err != nil {
		return err
	}
	module, err := s.inspect()
	if err != nil {
		return err
	}
	for _, opening := range s.job.Openings {
		_, port, _ := net.SplitHostPort(opening.Address)
		// The port by itself, or in a URL or a connection string.
		holds := regexp.MustCompile(`(^"?|(?:localhost|127\.0\.0\.1):|(?i:port)"?[=: ]+"?)` + port + `($|[\s"/?;&,}\\])`).Match
		frozen := func(where, remedy string) error {
			return fmt.Errorf("%s holds the address of the tunnel %s, which will be another at apply; %s", where, opening.Name, remedy)
		}
		const useEnv = "let the provider read it from the environment, or pass it in a variable that has ephemeral = true"
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			if !module.Ephemeral[name] && holds(variables[name]) {
				return frozen("the variable "+name, useEnv)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(s.carried.Env)) {
			if holds([]byte(s.carried.Env[name])) {
				return frozen(name+" in $TFBOT_ENV", "write it in single quotes, as in '"+name+"=$"+tunnel.VariableStem(opening.Name)+"_PORT', and tfbot fills it in")
			}
		}
		if bytes.Contains(planJSON, []byte(opening.Address+`"`)) || opening.Password != "" && bytes.Contains(planJSON, []byte(opening.Password)) {
			return frozen("the plan", useEnv)
		}
	}
	return nil
}
