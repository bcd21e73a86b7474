package storage

import (
	"context"
	"io"
	"time"

	"github.com/ogham-db/ogham/internal/cluster/deepstore"
	"github.com/ogham-db/ogham/internal/errs"
	"github.com/ogham-db/ogham/metadata"
)

const (
	// markerFolder in deep storage has an object for each cluster that uses it, named by the catalog's identity.
	markerFolder  = "_clusters/"
	markerTimeout = 3 * time.Second
)

// pair returns the cluster's identity, having checked that this is the deep storage that the cluster began
// with. Segments that a server wrote anywhere else would be lost to all the others.
func pair(ctx context.Context, catalog *metadata.Catalog, store *deepstore.Store) (identity string, err error) {
	if identity, err = catalog.Identity(ctx); err != nil {
		return "", err
	}
	if identity == "" {
		if identity, err = beginCluster(ctx, catalog, store); err != nil {
			return "", err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, markerTimeout)
	defer cancel()
	for _, err := range store.List(ctx, markerFolder+identity) {
		if errs.KindOf(err) != errs.NotFound { // a store that is down must not keep a server from restarting
			return identity, nil
		}
	}
	return "", errs.Invalid("this deep storage is not the one that the catalog's segments are in, as it lacks %s%s: "+
		"give every server the same --deep-storage", markerFolder, identity)
}

func beginCluster(ctx context.Context, catalog *metadata.Catalog, store *deepstore.Store) (identity string, err error) {
	proposed := metadata.NewID()
	_, err = store.Put(ctx, markerFolder+proposed, func(w io.Writer) error {
		_, err := io.WriteString(w, "An Ogham cluster keeps its segments here. Its servers do not start without this file.\n")
		return err
	})
	if err == nil {
		identity, err = catalog.SetIdentity(ctx, proposed)
	}
	if err == nil && identity != proposed {
		err = store.Delete(ctx, markerFolder+proposed)
	}
	return identity, err
}
