package export

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

// tenantsFolder, in each place, has a folder for every tenant but the default one.
const tenantsFolder = "_tenants"

// FindFor is Find within a tenant's own part of each place.
func (p Places) FindFor(tenant metadata.Tenant, kind string, arguments map[string]any) (Place, error) {
	if tenant != metadata.DefaultTenant {
		return p.inside(tenantsFolder, string(tenant)).Find(kind, arguments)
	}
	place, err := p.Find(kind, arguments)
	if strings.Contains(strings.ToLower(place.uri), "/"+tenantsFolder+"/") {
		return Place{}, errs.Invalid("a folder named %s is kept for the exports of other tenants", tenantsFolder)
	}
	return place, err
}

// OfTenants lists the folders and URLs that hold the exports of tenants other than the default one.
func (p Places) OfTenants() []string {
	all := p.inside(tenantsFolder)
	return append(all.Buckets, all.Folder)
}

func (p Places) inside(path ...string) (narrowed Places) {
	if p.Folder != "" {
		narrowed.Folder = filepath.Join(p.Folder, filepath.Join(path...))
	}
	for _, text := range p.Buckets {
		if allowed, err := url.Parse(text); err == nil {
			allowed.Path = strings.TrimSuffix(allowed.Path, "/") + "/" + strings.Join(path, "/")
			narrowed.Buckets = append(narrowed.Buckets, allowed.String())
		}
	}
	return narrowed
}
