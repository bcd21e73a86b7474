// Package version says which build of Ogham this is, from what the Go toolchain recorded.
package version

import "runtime/debug"

// Release returns the module's version: a tag, or a name made from the last commit.
func Release() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Revision returns the commit that was built, or "" if that is not known.
func Revision() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return setting.Value
			}
		}
	}
	return ""
}
