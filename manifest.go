// Package tfbot holds the files at the top of the repository that the program needs too.
package tfbot

import _ "embed"

// AppManifest is app.yml.
//
//go:embed app.yml
var AppManifest []byte
