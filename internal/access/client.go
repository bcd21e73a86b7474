package access

import (
	"context"
	"net/netip"
)

type clientKey struct{}

// WithClient notes the address that a request came from.
func WithClient(ctx context.Context, client netip.Addr) context.Context {
	return context.WithValue(ctx, clientKey{}, client)
}

// ClientOf returns that address, which is not valid for work that the server began itself.
func ClientOf(ctx context.Context) netip.Addr {
	client, _ := ctx.Value(clientKey{}).(netip.Addr)
	return client
}
