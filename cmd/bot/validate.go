package main

import (
	"io"

	"tfbot/internal/policy"
	"tfbot/internal/workspace"
)

// validateCmd checks a repository's configuration without GitHub or Terraform.
type validateCmd struct {
	Dir string `arg:"" optional:"" default:"." help:"The root of the repository."`
}

// Run prints every problem and fails, or lists the workspaces.
func (c *validateCmd) Run(out io.Writer) error {
	return workspace.Validate(c.Dir, out, policy.Check)
}
