package main

import (
	"io"
	"os"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// The scripts ask the program, so they never go out of date. Where it has no words to offer, they offer files.
var completionScripts = map[string]string{
	"bash": "complete -o default -C tfbot tfbot\n",

	"zsh": `#compdef tfbot
_tfbot() {
  local -a found=(${(f)"$(COMP_LINE="${words[1,CURRENT-1]} $PREFIX" tfbot)"})
  compset -P '-*='
  compadd -a found || _files
}
if [[ $funcstack[1] == _tfbot ]]; then _tfbot; else compdef _tfbot tfbot; fi
`,

	"fish": `function __tfbot_complete
    set -l token (commandline -ct)
    set -l flag (string match -r -- '^-[^=]*=' "$token")
    set -l found (COMP_LINE=(string join ' ' -- (commandline -opc) "$token") tfbot | string match -rv '^$')
    set -q found[1]; or set found (__fish_complete_path (string replace -r -- '^-[^=]*=' '' "$token"))
    string join \n -- "$flag"$found
end
complete -c tfbot -f -a '(__tfbot_complete)'
`,
}

// Run prints the shell's script.
func (c *completionCmd) Run(out io.Writer) error {
	_, err := io.WriteString(out, completionScripts[c.Shell])
	return err
}

// answerShell prints the words that can end the line in COMP_LINE and exits, if a shell has set that.
func answerShell(parser *kong.Kong) {
	if os.Getenv("COMP_LINE") != "" {
		kongplete.Complete(parser)
	}
}
