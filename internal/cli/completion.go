package cli

import "fmt"

// Completion is the command that hooks a shell's completion up. The shell then runs ogham itself for each word.
type Completion struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Help adds to the list of flags.
func (Completion) Help() string {
	return `Examples, for the shell's start-up file:

	eval "$(ogham completion bash)"
	ogham completion fish | source`
}

// Run prints the shell's commands.
func (c *Completion) Run(console Console) error {
	_, err := fmt.Fprintln(console.Out, map[string]string{
		"bash": `complete -o filenames -C ogham ogham`,
		"zsh":  `autoload -U +X bashcompinit && bashcompinit && complete -C ogham ogham`,
		"fish": `complete -c ogham -f -a '(env COMP_LINE=(commandline -cp) ogham)'`,
	}[c.Shell])
	return err
}
