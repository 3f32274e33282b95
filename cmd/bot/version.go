package main

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
)

// version is set when a release is built.
var version string

// ownVersion falls back on what Go recorded of the checkout.
func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

type versionCmd struct{}

// Run prints the version, and what the program was built with.
func (versionCmd) Run(out io.Writer) error {
	_, err := fmt.Fprintf(out, "tfbot %s (%s, %s/%s)\n", ownVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
