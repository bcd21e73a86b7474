// Package external is the only way in which a spec reaches beyond the database: to the server's files, its
// environment and the network.
//
// Whether a user may do that at all is decided where the request comes in. This package keeps everyone, the
// admin too, from the server's own data and secrets, and from the addresses at which clouds hand out credentials.
// What is private belongs to the process, since every role in it can read the same files.
package external

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/ogham-db/ogham/internal/errs"
)

// Private is what a server keeps to itself. Empty entries mean nothing.
type Private struct {
	Places  []string // files, folders, and URLs of buckets as deep storage takes them
	Secrets []string
}

var (
	mutex     sync.Mutex
	protected []*Private
)

// Protect keeps specs from something until release is called.
func Protect(private Private) (release func()) {
	mutex.Lock()
	defer mutex.Unlock()
	protected = append(protected, &private)
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		protected = slices.DeleteFunc(protected, func(other *Private) bool { return other == &private })
	}
}

// allPrivate adds what the system and the libraries keep: the process's memory and environment, and credentials.
func allPrivate() (all Private) {
	all.Places = []string{"/proc", "/sys", "/run/secrets", "/var/run/secrets"}
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{".aws", ".azure", ".config/gcloud", ".pgpass", ".pg_service.conf", ".postgresql", ".ssh"} {
			all.Places = append(all.Places, filepath.Join(home, name))
		}
	}
	for _, variable := range []string{
		"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
		"GOOGLE_APPLICATION_CREDENTIALS", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH", "PGPASSFILE", "PGSSLKEY",
	} {
		all.Places = append(all.Places, os.Getenv(variable))
	}
	mutex.Lock()
	defer mutex.Unlock()
	for _, private := range protected {
		all.Places, all.Secrets = append(all.Places, private.Places...), append(all.Secrets, private.Secrets...)
	}
	return all
}

// ownVariables start the names of the server's settings, and of its credentials for the catalog and deep storage.
var ownVariables = []string{"OGHAM_", "AWS_", "AZURE_", "GOOGLE_", "PGPASS", "PGSSL", "IDENTITY_HEADER", "MSI_SECRET"}

// Getenv reads a variable that a spec names.
func Getenv(name string) (string, error) {
	value, isSet := os.LookupEnv(name)
	switch {
	case slices.ContainsFunc(ownVariables, func(prefix string) bool { return strings.HasPrefix(strings.ToUpper(name), prefix) }),
		slices.ContainsFunc(allPrivate().Secrets, func(secret string) bool { return secret != "" && strings.Contains(value, secret) }):
		return "", errs.Invalid("the environment variable [%s] is the server's own, and a spec cannot read it: set another for the spec", name)
	case !isSet:
		return "", errs.Invalid("the environment variable [%s] is not set on the server", name)
	}
	return value, nil
}

func privateError(name string) error {
	return errs.Invalid("[%s] is among the server's own data or secrets, which a spec cannot read", name)
}

// CheckObject refuses an object that lies in deep storage. The scheme is that of gocloud.dev/blob.
func CheckObject(scheme, bucket, key string) error {
	for _, place := range allPrivate().Places {
		address, err := url.Parse(place)
		if err != nil || address.Scheme != scheme || address.Host != bucket {
			continue
		}
		folder := strings.TrimPrefix(address.Path, "/") + address.Query().Get("prefix")
		if strings.HasPrefix(filepath.ToSlash(filepath.Clean("/"+key)), "/"+folder) {
			return privateError(bucket + "/" + key)
		}
	}
	return nil
}

// Files checks paths against what was private when it was made.
type Files struct {
	private []os.FileInfo
}

// NewFiles returns a checker for any number of paths.
func NewFiles() Files {
	var f Files
	for _, place := range allPrivate().Places {
		if info, err := os.Stat(strings.TrimPrefix(place, "file://")); err == nil {
			f.private = append(f.private, info)
		}
	}
	return f
}

// IsPrivate reports whether a file or folder is itself one of the private places.
func (f Files) IsPrivate(info os.FileInfo) bool {
	return slices.ContainsFunc(f.private, func(private os.FileInfo) bool { return os.SameFile(private, info) })
}

// Stat describes what a path leads to, unless that is private. It goes by the identity of files rather than
// by their names, so that links and letter case change nothing.
func (f Files) Stat(path string) (os.FileInfo, error) {
	target, err := filepath.Abs(path)
	if err == nil {
		target, err = filepath.EvalSymlinks(target)
	}
	var found os.FileInfo
	for at, last := target, ""; err == nil && at != last; at, last = filepath.Dir(at), at {
		var info os.FileInfo
		if info, err = os.Stat(at); err == nil && f.IsPrivate(info) {
			return nil, privateError(path)
		}
		if at == target {
			found = info
		}
	}
	if err != nil {
		return nil, errs.Invalid("cannot read [%s]: %w", path, err)
	}
	return found, nil
}

// Open opens a file that is not private.
func (f Files) Open(path string) (*os.File, error) {
	checked, err := f.Stat(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(checked, opened) {
		file.Close()
		return nil, errs.Invalid("[%s] was replaced while it was being opened", path)
	}
	return file, nil
}
